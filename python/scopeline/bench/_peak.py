"""The fastest that this machine multiplies matrices, in this run."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from scopeline.bench._machine import free_bytes
from scopeline.bench._method import Method

_SIZES = {"cpu": (256, 512, 1024, 2048), "cuda": (2048, 4096, 8192)}
_SECONDS_A_PRODUCT = 0.05
_LONGEST_NS = 120e6  # a product that takes longer is no faster than the size before it


class Peak:
    """The best single product of square matrices, with the threads that are set."""

    def __init__(self, library: str, dtype: str, method: Method) -> None:
        self._library, self._dtype = library, dtype
        self._method = Method(min(method.seconds, _SECONDS_A_PRODUCT), method.device)
        self._best: tuple[int, bool] | None = None
        self._untried = list(_SIZES[method.device])
        self.gflops = 0.0

    def measure(self) -> None:
        """Call it often: one slow spell of the machine must not set the peak."""
        if self._best:
            self._try(*self._best)
        while self._untried and self._is_worth_trying(self._untried[0]):
            size = self._untried.pop(0)
            for transposed in False, True:
                self._try(size, transposed)

    def _is_worth_trying(self, size: int) -> bool:
        """By the best rate so far, so a size that a slow spell ruled out gets its turn later."""
        if not self._best:
            return True
        is_quick = 2 * size**3 / self.gflops <= _LONGEST_NS
        return is_quick and 64 * size**2 <= free_bytes(self._method.device)

    def _try(self, size: int, transposed: bool) -> None:
        timer = self._method.timer(self._product(size, transposed))
        until, fastest = perf_counter() + self._method.seconds, min(timer.time(2))
        while perf_counter() < until:
            fastest = min(fastest, *timer.time(2))
        if 2 * size**3 / fastest > self.gflops:
            self.gflops, self._best = 2 * size**3 / fastest, (size, transposed)

    def _product(self, size: int, transposed: bool) -> Callable[[], object]:
        # Random, since a processor draws less power on constants and so clocks higher.
        shape, device = (3, size, size), self._method.device
        if self._library == "numpy":
            a, b, out = np.random.default_rng(0).random(shape, np.float32).astype(self._dtype)
            return partial(np.matmul, a, b.T if transposed else b, out=out)
        import torch

        generator, kind = torch.Generator(device).manual_seed(0), getattr(torch, self._dtype)
        left, right, result = torch.randn(shape, generator=generator, device=device, dtype=kind)
        return partial(torch.mm, left, right.T if transposed else right, out=result)
