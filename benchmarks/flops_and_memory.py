"""FLOPs and tensors of real models against PyTorch's own tools, and what counting them costs."""

import random
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import transformers as tf

from harness import Result
from observed_models import Setting, compared, milliseconds
from scopeline import Profiler, scope
from scopeline.torch import observe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
references = import_module("support.torch_references")

Batch = Callable[[int], dict[str, torch.Tensor]]


def text(length: int) -> dict[str, torch.Tensor]:
    tokens = torch.arange(2 * length).view(2, length)
    return {"input_ids": tokens, "labels": tokens}


def images(length: int) -> dict[str, torch.Tensor]:
    count = length // 16
    return {"pixel_values": torch.ones(count, 3, 224, 224), "labels": torch.arange(count)}


def distilgpt2() -> Any:
    return tf.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").train()


def real_models() -> Iterator[tuple[Any, Batch]]:
    yield distilgpt2(), text
    checkpointed = distilgpt2()
    checkpointed.gradient_checkpointing_enable()
    yield checkpointed, text
    yield tf.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").train(), text
    for name in "google/vit-base-patch16-224", "microsoft/resnet-50":
        yield tf.AutoModelForImageClassification.from_pretrained(name).train(), images


def train(model: Any, batch: Batch, *lengths: int) -> None:
    for length in lengths:
        model(**batch(length)).loss.backward()
        model.zero_grad()


def flop_errors(model: Any, batch: Batch) -> tuple[float, int]:
    """Of the whole, and how many layers differ in their forward pass."""
    lengths = 16, 32, 16
    with observe(model), Profiler(flops=True) as profiler, scope("all"):
        train(model, batch, *lengths)
    with references.reference_counter() as whole:
        train(model, batch, *lengths)
    with references.reference_counter() as forward:
        for length in lengths:
            model(**batch(length))
    rows = profiler.profile.rows(category="module")
    ours = {".".join(row.parts[1:]): row.flops for row in rows if row.parts[1] != "(backward)"}
    theirs = {name: sum(one.values()) for name, one in forward.get_flop_counts().items()}
    del theirs["Global"]
    error = abs((profiler.profile["all"].flops or 0) / whole.get_total_flops() - 1)
    return error, sum(ours.get(name) != flops for name, flops in theirs.items())


def memory_errors(model: Any, batch: Batch) -> tuple[float, float]:
    step = partial(train, model, batch, 32)
    with observe(model), Profiler(memory=True) as profiler:
        for _ in range(2):
            with scope("step"):
                step()
    row = profiler.profile["step"]
    saved = references.saved_storages(model, lambda: model(**batch(32)))
    peak = references.peak_by_torch_profiler(step)
    return abs((row.saved_bytes or 0) / saved - 1), abs((row.peak_bytes or 0) / peak - 1)


def agreement() -> Iterator[Result]:
    errors = [(*flop_errors(*one), *memory_errors(*one)) for one in real_models()]
    flops, layers, saved, peak = map(max, zip(*errors, strict=True))
    yield Result("A step's FLOPs, against `FlopCounterMode`: worst error", 100 * flops, "%", 0)
    yield Result("Layers whose FLOPs differ from it", layers, "", 0)
    yield Result("Saved bytes, against autograd's hooks: worst error", 100 * saved, "%", 0)
    yield Result("A step's peak, against torch.profiler: worst error", 100 * peak, "%", 2)


def growth_found(seed: int, leaks: bool) -> list[str | None]:
    """Batches vary in size, and a healthy run keeps its latest outputs."""
    chance, kept = random.Random(seed), []
    width = chance.choice([256, 512, 1024])
    layers = torch.nn.Linear(64, width), torch.nn.Tanh(), torch.nn.Linear(width, 2)
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(model.parameters())
    with Profiler(auto=True, memory=True) as profiler:
        for _ in range(200):
            model(torch.ones(chance.randint(8, 1000), 64)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            with scope("keep"):
                kept.append(torch.ones(250_000))
            if not leaks:
                del kept[: -5 * (seed + 1)]
    return [one.where for one in profiler.profile.findings() if one.kind == "memory_growth"]


def leaks() -> Iterator[Result]:
    place = f"keep ({Path(__file__).name}:"
    found = sum(place in str(growth_found(seed, True)) for seed in range(10))
    what = "Leaks of 1 MB a step found in 200 steps, with their line"
    yield Result(what, found, " of 10", 10, higher_is_better=True)
    flagged = sum(bool(growth_found(seed, False)) for seed in range(10))
    yield Result("Healthy runs flagged", flagged, " of 10", 0)


@contextmanager
def measuring(model: torch.nn.Module, **options: Any) -> Iterator[None]:
    with observe(model), Profiler(**options):
        yield


def cost() -> Iterator[Result]:
    model = distilgpt2()
    optimizer = torch.optim.SGD(model.parameters(), 0)

    def step() -> None:
        model(**text(32)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    settings: dict[str, Setting] = {
        "flops": partial(measuring, model, flops=True),
        "memory": partial(measuring, model, memory=True),
        "torch flops": partial(torch.profiler.profile, with_flops=True),
        "torch memory": partial(torch.profiler.profile, profile_memory=True),
    }
    ms = compared(settings, milliseconds(step, 1), 21)
    for name, limit in ("flops", 1.01), ("memory", 1.05):
        peer = ms[f"torch {name}"] / ms["plain"]
        detail = f"{ms[name]:.0f} ms, {ms['plain']:.0f} ms; torch.profiler {peer:.3f}x"
        what = f"A distilgpt2 training step with `{name}=True`"
        yield Result(what, ms[name] / ms["plain"], "x", limit, detail=detail, digits=4)


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore")
    tf.logging.set_verbosity_error()
    torch.set_num_threads(1)
    for measure in leaks, agreement, cost:
        yield from measure()
