"""The fastest that this machine multiplies matrices, now."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from scopeline.bench._machine import free_bytes
from scopeline.bench._method import Method
from scopeline.bench._timers import timer_for

_SIZES = {"cpu": (256, 512, 1024, 2048, 4096), "cuda": (1024, 2048, 4096, 8192)}
_SECONDS_A_SIZE = 0.1
_LONG_ENOUGH_NS = 15e6  # the next size would take eight times as long, and be no faster


def peak_gflops(library: str, dtype: str, method: Method) -> float:
    """The best single product of square matrices, with the threads that are set."""
    best = 0.0
    for size in _SIZES[method.device]:
        if best and 64 * size**2 > free_bytes(method.device):
            break
        product = _product(library, dtype, method.device, size)
        timer = timer_for(product, Method(method.seconds, method.device))
        timer.time(1)
        until, fastest = perf_counter() + min(_SECONDS_A_SIZE, method.seconds), min(timer.time(3))
        while perf_counter() < until:
            fastest = min(fastest, *timer.time(2))
        best = max(best, 2 * size**3 / fastest)
        if fastest > _LONG_ENOUGH_NS:
            break
    return best


def _product(library: str, dtype: str, device: str, size: int) -> Callable[[], object]:
    # Random, since a GPU draws less power on constants and so clocks higher.
    if library == "numpy":
        left, right = np.random.default_rng(0).standard_normal((2, size, size)).astype(dtype)
        return partial(np.matmul, left, right, out=np.empty_like(left))
    import torch

    generator = torch.Generator(device).manual_seed(0)
    shape, kind = (3, size, size), getattr(torch, dtype)
    first, second, result = torch.randn(shape, generator=generator, device=device, dtype=kind)
    return partial(torch.mm, first, second, out=result)
