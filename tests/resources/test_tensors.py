"""Tensors by layer and at the peak, against PyTorch's own hooks and profiler."""

import asyncio
import gc
import pickle
import threading
import weakref
from collections import Counter

import numpy as np
import pytest
import torch
from torch import nn

import scopeline
from models.nets import view_rows
from resources.architectures import ARCHITECTURES, gpt2
from scopeline import Profiler, perf_guard, scope
from scopeline.torch import observe
from support.torch_references import (
    SHOWS_SAVED,
    needs_saved,
    peak_by_torch_profiler,
    saved_storages,
)

pytestmark = pytest.mark.filterwarnings("ignore")

MB = 1_000_000


def block(megabytes):
    return torch.empty(megabytes * MB, dtype=torch.uint8)


def alive(profile, moment="peak", by="kind"):
    sizes = Counter()
    for row in view_rows(profile, "tensors"):
        sizes[row[by]] += row["bytes"] * (row["moment"] == moment)
    return +sizes


def size_of(tensors):
    return sum(one.nbytes for one in tensors)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_saved_bytes_and_the_peak_of_a_step(name):
    model, make_batch = ARCHITECTURES[name]()
    model.train()
    batch, optimizer = make_batch(32), torch.optim.Adam(model.parameters())

    def step():
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    with observe(model), Profiler(memory=True) as profiler:
        for _ in range(3):
            with scope("step"):
                step()
    profile = profiler.profile
    assert profile["step"].peak_bytes == pytest.approx(peak_by_torch_profiler(step), rel=0.002)
    saved = saved_storages(model, lambda: model(**batch))
    if name == "t5-reentrant":  # each block also keeps the generator's state, and tells no hook
        saved += 4 * torch.get_rng_state().nbytes
    saved = saved if SHOWS_SAVED else None
    assert (
        profile[f"step/{type(model).__name__}"].saved_bytes == profile["step"].saved_bytes == saved
    )
    held = view_rows(profile, "layers")[0]["memory"]
    assert held["saved"] == saved
    assert held["parameters"] == size_of([*model.parameters(), *model.buffers()])
    assert held["gradients"] == size_of(model.parameters())
    states = optimizer.state.values()
    assert held["optimizer_state"] == size_of(one for state in states for one in state.values())


@needs_saved
def test_a_storage_counts_for_the_first_layer_that_saves_it():
    model = nn.Sequential(
        nn.Linear(10, 20), nn.ReLU(inplace=True), nn.Flatten(0, 0), nn.Linear(20, 5)
    )
    with observe(model), Profiler(memory=True) as profiler:
        for _ in range(2):
            model(torch.ones(100, 10))
    saved = {row.name: row.saved_bytes for row in profiler.profile.rows()}
    assert saved == {"Sequential": 12_000, "0": 4000, "1": 8000, "2": 0, "3": 0}


@needs_saved
def test_a_loss_saves_in_the_scope_that_computes_it():
    model = nn.Linear(10, 20)
    with observe(model), Profiler(memory=True) as profiler:
        output = model(torch.ones(100, 10))
        with scope("loss"):
            loss = output.exp().sum()
        loss.backward()
    assert profiler.profile["loss"].saved_bytes == 8000


@needs_saved
def test_what_was_alive_at_the_peak():
    model = nn.Sequential(nn.Linear(500, 500, bias=False), nn.Tanh())
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
    with observe(model), Profiler(memory=True) as profiler:
        for step in range(6):
            loss = model(torch.ones(2000, 500)).sum()
            with scope("spike"):
                block(50 if step == 3 else 1)
            loss.backward()
            optimizer.step()
            profiler.step()
    profile = profiler.profile
    state = dict.fromkeys(("parameters", "gradients", "optimizer state"), MB)
    assert alive(profile) == {**state, "activations": 8 * MB, "other": 50 * MB + 4}
    first = view_rows(profile, "tensors")[0]
    assert (first["path"], first["step"], first["bytes"]) == ("spike", 3, 50 * MB)
    assert first["line"] == f"test_tensors.py:{block.__code__.co_firstlineno + 1}"
    assert "peaked in step 3, in spike" in profile.report("memory")
    assert alive(profile, "latest") == {**state, "other": 4}


def test_a_peak_is_above_the_entry_and_of_one_call():
    with Profiler(memory=True) as profiler:
        kept = [block(10)]
        for size in 1, 3, 2:
            with scope("outer"):
                kept.append(block(4))
                with scope("inner"):
                    block(size)
                with scope("idle"):
                    pass
        with scope("frees first"):
            kept.clear()
            block(5)
    peaks = {row.name: row.peak_bytes for row in profiler.profile.rows()}
    assert peaks == {"outer": 7 * MB, "inner": 3 * MB, "idle": 0, "frees first": 0}


def test_nothing_is_said_without_the_option():
    with Profiler(shapes=True) as profiler, scope("work"):
        block(1)
    row = profiler.profile["work"]
    assert (row.peak_bytes, row.saved_bytes, row.flops) == (None, None, None)
    assert "No tensor was followed" in profiler.profile.report("tensors")


def test_threads_and_tasks_that_overlap_keep_their_own_peaks():
    barrier = threading.Barrier(3)

    def work(size):
        with scope(f"thread {size}"):
            held = block(size)
            barrier.wait()
            del held

    async def request(size):
        with scope("request"):
            held = [block(size)]
            await asyncio.sleep(0)
            held.append(block(size))

    async def serve():
        await asyncio.gather(request(1), request(2), request(1))

    with Profiler(memory=True) as profiler:
        threads = [threading.Thread(target=work, args=[size]) for size in (2, 3, 4)]
        [one.start() for one in threads]
        [one.join() for one in threads]
        asyncio.run(serve())
    peaks = {row.name: row.peak_bytes // MB for row in profiler.profile.rows()}
    assert peaks == {"thread 2": 2, "thread 3": 3, "thread 4": 4, "request": 4}
    assert alive(profiler.profile).total() == 9 * MB


def test_no_tensor_is_kept_alive_and_borrowed_memory_is_let_go():
    model, storages = nn.Linear(1000, 2), []
    with observe(model), Profiler(memory=True) as profiler:
        gc.disable()
        try:
            for _ in range(5):
                batch = torch.from_numpy(np.ones((250, 1000), "float32"))
                storages.append(weakref.ref(batch.untyped_storage()))
                model(batch).sum().backward()
            del batch
            assert not any(one() for one in storages)
        finally:
            gc.enable()
    assert alive(profiler.profile)["activations"] == MB * SHOWS_SAVED
    assert alive(profiler.profile, "latest").keys() == {"parameters", "gradients"}


def test_torchs_own_profiler_and_the_results_are_unchanged():
    model, batch = gpt2()

    def step():
        torch.manual_seed(0)
        model.zero_grad()
        model(**batch(16)).loss.backward()
        gradient = model.lm_head.weight.grad.numpy().copy()
        model.zero_grad()
        return gradient

    plain, peak = step(), peak_by_torch_profiler(step)
    with observe(model), Profiler(memory=True, flops=True):
        assert (step() == plain).all()
        assert peak_by_torch_profiler(step) == peak


def test_a_guard_a_reset_and_a_file_lose_nothing(tmp_path, capsys):
    with Profiler(memory=True) as profiler:
        with scope("first"):
            kept = block(2)
            with Profiler(), perf_guard("guard"):
                block(3)
        first = profiler.reset()
        with scope("second"):
            block(1)
    first.save(tmp_path / "a.json")
    for same in first, scopeline.load(tmp_path / "a.json"), pickle.loads(pickle.dumps(first)):
        assert same["first"].peak_bytes == 5 * MB
        assert same.report("memory") == first.report("memory")
    assert [(row.name, row.peak_bytes) for row in profiler.profile.rows()] == [("second", MB)]
    assert alive(profiler.profile, by="path") == {"first": kept.nbytes, "second": MB}


def test_odd_tensors_raise_nothing():
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.lazy = nn.Embedding(100, 8, sparse=True), nn.LazyLinear(4)
            self.register_buffer("ghost", torch.empty(10**9, device="meta"))

        def forward(self, x):
            return self.lazy(self.table(x))

    model = Odd()
    with observe(model), Profiler(memory=True, flops=True) as profiler:
        model(torch.arange(5)).sum().backward()
        torch.func.vmap(model.lazy)(torch.ones(3, 8))
    layers = view_rows(profiler.profile, "layers")
    held = max((row["memory"] for row in layers if row["memory"]), key=lambda one: one["gradients"])
    assert held["parameters"] == size_of(model.parameters())
    assert held["gradients"] == size_of(model.lazy.parameters()) + 5 * 8 * 4 + 5 * 8


def test_a_hundred_thousand_tensors_and_many_places():
    with Profiler(memory=True) as profiler:
        kept = []
        for place in range(1000):
            with scope(f"place {place}"):
                kept += [torch.empty(place + 1, dtype=torch.uint8) for _ in range(100)]
    rows = [row for row in view_rows(profiler.profile, "tensors") if row["moment"] == "peak"]
    assert sum(row["bytes"] for row in rows) == size_of(kept)
    assert len(rows) == 101
