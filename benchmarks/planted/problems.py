"""Each problem is a way to change a job. `size` is the time that it should add to a step."""

import gc
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

STALLED_STEP = 7


def nothing(*arguments: object) -> None:
    pass


@dataclass
class Changes:
    in_item: Callable[[], object] = nothing
    after_step: Callable[[int], object] = nothing
    workers: int = 0


@dataclass
class Site:
    model: Any
    block: torch.nn.Module  # one of several alike
    batch: int
    steps: int
    size: float  # in seconds
    folder: str


def spin(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


def decode(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        json.loads("[" + "1, " * 500 + "1]")


def fetch(seconds: float) -> None:
    time.sleep(seconds)


def log_metrics(seconds: float) -> None:
    spin(seconds)


def upload(seconds: float) -> None:
    time.sleep(seconds)


def weight_norms(model: Any, seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        next(model.parameters()).detach()[:64].norm().item()


def decoding_items(site: Site) -> Changes:
    return Changes(in_item=lambda: decode(site.size / site.batch))


def fetching_in_a_worker(site: Site) -> Changes:
    return Changes(in_item=lambda: fetch(site.size / site.batch), workers=1)


def logging_each_step(site: Site) -> Changes:
    return Changes(after_step=lambda step: log_metrics(site.size))


def uploading_now_and_then(site: Site) -> Changes:
    return Changes(after_step=lambda step: None if step % 2 else upload(2 * site.size))


def reading_weights(site: Site) -> Changes:
    return Changes(after_step=lambda step: weight_norms(site.model, site.size))


def hooked_layer(site: Site) -> Changes:
    site.block.register_forward_hook(lambda *arguments: spin(site.size))
    return Changes()


class SlowGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: torch.Tensor, seconds: float) -> torch.Tensor:
        context.seconds = seconds
        return value.clone()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        spin(context.seconds)
        return gradients[0], None


def layer_with_slow_backward(site: Site) -> Changes:
    def slowed(module: object, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return SlowGradient.apply(inputs[0], site.size), *inputs[1:]  # type: ignore[no-untyped-call]

    site.block.register_forward_pre_hook(slowed)
    return Changes()


def collecting(site: Site) -> Changes:
    return Changes(after_step=lambda step: step % 2 or gc.collect())


def stalled_upload(site: Site) -> Changes:
    stall = site.size * site.steps
    return Changes(after_step=lambda step: upload(stall) if step == STALLED_STEP - 1 else None)


def recompiling(site: Site) -> Changes:
    torch._dynamo.config.recompile_limit = 1000

    @torch.compile(backend="aot_eager", dynamic=False)
    def smoothed(values: torch.Tensor) -> torch.Tensor:
        for _ in range(10):
            values = values.sin().cumsum(0)
        return values

    smoothed(torch.ones(2))
    return Changes(after_step=lambda step: smoothed(torch.ones(step + 3)))


def saving(site: Site) -> Changes:
    path = os.path.join(site.folder, "weights.pt")
    weights = site.model.state_dict()
    return Changes(after_step=lambda step: None if step % 2 else torch.save(weights, path))


def too_many_threads(site: Site) -> Changes:
    torch.set_num_threads(16 * len(os.sched_getaffinity(0)))
    return Changes()


def leaking(site: Site) -> Changes:
    kept: list[torch.Tensor] = []
    return Changes(after_step=lambda step: kept.append(torch.ones(10_000_000)))
