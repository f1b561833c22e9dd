"""What finding steps and phases costs a training loop, with all else that auto=True turns on."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
import transformers

from harness import Result, Sampler, medians, resident_megabytes, skipped
from observed_models import Setting, milliseconds, small_training
from scopeline import Profiler


def slowdown(
    what: str, step: Callable[[], None], steps: int, rounds: int, limit: float, aim: float
) -> Result:
    def within(setting: Setting) -> Sampler:
        def sample() -> float:
            with setting():
                step()  # names the modules, and makes their rows
                return milliseconds(step, steps)()

        return sample

    ms = medians(
        {"plain": within(nullcontext), "auto": within(partial(Profiler, auto=True))}, rounds
    )
    detail = f"{ms['auto']:.4g} ms, {ms['plain']:.4g} ms"
    return Result(what, ms["auto"] / ms["plain"], "x", limit, aim, detail, digits=4)


def language_model() -> Iterator[Result]:
    try:
        model: Any = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    except OSError as error:
        return skipped("distilgpt2", error)
    optimizer, ids = torch.optim.SGD(model.train().parameters(), 1e-5), torch.arange(1, 17)[None]

    def step() -> None:
        optimizer.zero_grad(set_to_none=False)
        model(ids, labels=ids).loss.backward()
        optimizer.step()

    yield slowdown("A distilgpt2 training step", step, 1, 61, 1.015, 1.005)


def small_model() -> Iterator[Result]:
    # Enough steps for what happens only now and then: samples, and probes of memory.
    yield slowdown("A small model's training step", small_training()[1], 25, 101, 1.12, 1.05)


def growth() -> Iterator[Result]:
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
    optimizer = torch.optim.SGD(model.parameters(), 1e-4)
    batches: Any = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(torch.ones(200, 4)), 2
    )

    def train(steps: int) -> None:
        for _ in range(steps // len(batches)):
            for (x,) in batches:
                optimizer.zero_grad()
                torch.nn.MSELoss()(model(x), x).backward()
                optimizer.step()

    with Profiler(auto=True):
        train(20_000)  # fills the buffers of latest calls
        before = resident_megabytes()
        train(100_000)
        yield Result("Memory growth over 100,000 steps", resident_megabytes() - before, " MB", 5)


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    for measure in growth, small_model, language_model:
        yield from measure()
