"""Leaks, allocations that fail, and jobs that the kernel kills."""

import gc
import mmap
import re
import subprocess
from collections import deque
from pathlib import Path

import pytest
import torch
from torch import nn

import scopeline
from models.nets import view_rows
from scopeline import Profiler, scope
from support.checks import run_python
from support.command import scopeline as command
from support.jobs import load_once, running
from support.torch_references import needs_saved

MB = 1_000_000


def trained(after_step, steps=200):
    model = nn.Sequential(nn.Linear(16, 500), nn.Tanh(), nn.Linear(500, 2))
    optimizer = torch.optim.Adam(model.parameters())
    with Profiler(auto=True, memory=True) as profiler:
        for step in range(steps):
            model(torch.ones(8, 16)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            after_step(step, model)
    return [one for one in profiler.profile.findings() if one.kind == "memory_growth"]


def line_of(function):
    return f"test_running_out.py:{function.__code__.co_firstlineno + 1}"


def test_a_list_that_grows_is_found_with_its_line():
    kept = []

    def keep(step, model):
        kept.append(torch.ones(250_000))

    (finding,) = trained(keep)
    assert finding.where == line_of(keep)
    assert "pile up by 1 MB a step" in finding.text
    assert re.search(r"runs out in about [\d,]+ steps", finding.text)


def test_a_leak_in_a_short_run():
    kept = []

    def keep(step, model):
        kept.append(mmap.mmap(-1, 4 * MB))  # the heap might reuse what other tests have freed
        kept[-1].write(bytes(4 * MB))

    gc.collect()
    (finding,) = trained(keep, steps=60)
    rate = float(re.search(r"grows by ([\d.]+) MB a step", finding.text)[1])
    assert rate == pytest.approx(4, rel=0.2)


@needs_saved
def test_a_loss_that_is_kept_with_its_graph():
    losses = []

    def evaluate(step, model):
        losses.append(model(torch.ones(500, 16)).sum())

    (finding,) = trained(evaluate)
    assert finding.where == f"Sequential/1 ({line_of(evaluate)})"
    assert "kept with its graph" in finding.remedy


def test_one_tensor_that_grows():
    held, pages = [torch.ones(0)], []

    def extend(step, model):
        held[0] = torch.cat([held[0], torch.ones(25_000)])
        pages.append(int(Path("/proc/self/statm").read_text().split()[1]))

    finding, *others = trained(extend)
    assert (finding.where, "0.1 MB a step" in finding.text) == (line_of(extend), True)
    # Its old copies may stay in the heap, and the process then grows several times as fast.
    resident_rate = (pages[-1] - pages[49]) * mmap.PAGESIZE / MB / 150
    rates = [float(re.match(r"Memory grows by ([\d.]+) MB", one.text)[1]) for one in others]
    assert rates in ([], [pytest.approx(resident_rate, rel=0.5)])


@pytest.mark.parametrize("kept", [deque(maxlen=80), {}])
def test_a_buffer_that_fills_or_is_emptied_is_no_leak(kept):
    def keep(step, model):
        if isinstance(kept, deque):
            kept.append(torch.ones(250_000))
            return
        kept[step] = torch.ones(250_000)
        if step % 25 == 0:
            kept.clear()

    assert trained(keep) == []


def test_an_unedited_job_with_no_option_is_told_the_line(tmp_path):
    (script := tmp_path / "train.py").write_text(
        "import resource, time, torch\n"
        "model, kept = torch.nn.Linear(8, 8), []\n"
        "for step in range(200):\n"
        "    model(torch.ones(4, 8)).sum().backward()\n"
        "    kept.append(torch.ones(250_000))\n"
        "    time.sleep(0.008)\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 3 * 10**9, -1))\n"
    )
    screen = " ".join(command("run", script).stderr.split())
    assert "They are made in train.py:5." in screen
    assert re.search("runs out in about (2,900|3,000|3,100) steps", screen)


class Greedy(nn.Module):
    def forward(self, x):
        return torch.empty(2**60, dtype=torch.uint8) if len(x) > 100 else x


def test_an_allocation_that_fails():
    model = nn.Sequential(nn.Linear(500, 500, bias=False), Greedy())
    with pytest.raises(RuntimeError) as plain:
        model(torch.ones(1000, 500))

    def train():
        for rows in 1, 1, 1, 1, 1000:
            with scope("train"):
                model(torch.ones(rows, 500)).sum().backward()

    with pytest.raises(RuntimeError) as profiled, Profiler(auto=True, memory=True) as profiler:
        train()
    assert (type(profiled.value), str(profiled.value)) == (type(plain.value), str(plain.value))
    profile = profiler.profile
    place = f"in step 4, in train/Sequential/1 ({line_of(Greedy.forward)})"
    assert profile.warnings == (
        f"Memory ran out on cpu {place}. The view tensors says what filled it.",
    )
    for view in "memory", "findings":
        text = " ".join(profile.report(view).split())
        assert f"An allocation of 1.15EB failed on cpu {place}. Tensors held 6MB" in text
        assert "Nothing stands out" not in text
    then = [row for row in view_rows(profile, "tensors") if row["moment"] == "failure"]
    assert {(row["path"], row["kind"]): row["bytes"] for row in then} == {
        ("train", "other"): 2 * MB,
        ("train/Sequential/0", "other"): 2 * MB,
        ("train/Sequential/0", "parameters"): MB,
        ("train/Sequential/0", "gradients"): MB,
    }


def test_a_job_that_is_killed_long_before_its_next_checkpoint(tmp_path):
    source = f"""
import sys, torch, scopeline
model = torch.nn.Linear(8, 8)
with scopeline.Profiler(auto=True, memory=True, output={str(tmp_path)!r}, interval=1000):
    for step in range(5):
        model(torch.ones(4, 8)).sum().backward()
    with scopeline.scope("decode"):
        huge = torch.empty(500_000_000, dtype=torch.uint8)
        print(flush=True)
        sys.stdin.read()
"""
    with running("-c", source):
        load_once(tmp_path, lambda profile: profile["decode"].peak_bytes)
    text = " ".join(scopeline.load(tmp_path).report("memory").split())
    assert "At the last checkpoint in step 5, in decode, tensors on cpu held 500MB" in text


def test_the_rank_that_leaks_is_named(tmp_path):
    source = f"""
import os, torch, scopeline
model, kept = torch.nn.Linear(8, 8), []
data = torch.utils.data.DataLoader(torch.ones(240, 8), 4, num_workers=1)
with scopeline.Profiler(auto=True, memory=True, flops=True, output={str(tmp_path / "out")!r}):
    for batch in data:
        model(batch).sum().backward()
        kept.append(torch.ones(250_000 * int(os.environ["RANK"])))
"""
    for rank in "01":
        run_python(source, env={"RANK": rank, "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "job"})
    profile = scopeline.load(sorted((tmp_path / "out").iterdir()))
    (finding,) = (one for one in profile.findings() if one.kind == "memory_growth")
    assert (finding.rank, finding.where) == (1, "<string>:8")
    assert "Tensors on cpu of rank 1 peaked" in profile.report("memory")
    assert profile["Linear"].flops == 2 * 60 * 2 * 4 * 64


def test_a_gpu_allocators_reports(tmp_path):
    """Through a library that calls PyTorch's real functions, as its CUDA allocator does."""
    libraries = Path(torch.__file__).with_name("lib")
    if (libraries / "libc10_cuda.so").exists():
        pytest.skip("the device suite tests the real one")
    source, library = Path(__file__).with_name("cuda_allocator.cpp"), tmp_path / "libc10_cuda.so"
    flags = "-shared", "-fPIC", "-fno-plt", "-Wl,-z,now,-z,relro", f"-L{libraries}", "-lc10"
    subprocess.run(["c++", source, "-o", library, *flags], check=True)
    run_python(f"""
        import ctypes, torch, scopeline
        allocator = ctypes.CDLL({str(library)!r})
        allocator.change(0x1000, 7000)
        with scopeline.Profiler(memory=True) as profiler:
            with scopeline.scope("work"):
                torch.ones(10**6)
                allocator.change(0x2000, 500)
                allocator.change(0x1000, -7000)
                allocator.change(0x3000, 300)
                allocator.refuse(10**9)
        profiler.profile.save({str(tmp_path / "a.json")!r})
    """)
    profile = scopeline.load(tmp_path / "a.json")
    assert profile["work"].peak_bytes == 500
    text = " ".join(profile.report("memory").split())
    assert re.search(r"An allocation of 1GB failed on cuda:1, in work \S+ Tensors held 800B", text)
    assert "at 7.5kB: earlier 7kB, other 500B" in text
