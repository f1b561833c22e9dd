"""The fastest that this machine goes through memory, in this run."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from time import perf_counter

import numpy as np

from scopeline.bench._machine import free_bytes
from scopeline.bench._method import Method

_SECONDS_A_WAY = 0.03
_LEAST_BYTES, _MOST_BYTES = 1 << 18, 1 << 30  # a smaller call is all overhead


def bandwidth(size: int, library: str, method: Method) -> float:
    """In GB/s, over about `size` bytes, so that caches help it as much as they help the call.

    It is the better of a matrix-vector product and a copy, with the threads that are set.
    """
    size = max(min(size, _MOST_BYTES, free_bytes(method.device) // 4), _LEAST_BYTES)
    side = isqrt(size // 4) // 16 * 16
    quick = Method(min(method.seconds, _SECONDS_A_WAY), method.device, method.flush)
    times = []
    for way in _ways_through(side, library, method.device):
        timer, until = quick.timer(way), perf_counter() + quick.seconds
        times += timer.time(3)
        while perf_counter() < until:
            times += timer.time(2)
    return 4 * side**2 / min(times)


def _ways_through(side: int, library: str, device: str) -> list[Callable[[], object]]:
    if library == "numpy" and device == "cpu":
        array, row = np.ones((side, side), np.float32), np.ones(side, np.float32)
        one_half, other_half = np.split(array, 2)
        return [
            partial(np.matmul, array, row),
            partial(np.matmul, row, array),
            partial(np.copyto, one_half, other_half),
        ]
    import torch

    matrix = torch.ones(side, side, dtype=torch.float32, device=device)
    vector, (first, second) = matrix[0].clone(), matrix.chunk(2)
    return [
        partial(torch.mv, matrix, vector),
        partial(torch.mv, matrix.T, vector),
        partial(first.copy_, second),
    ]
