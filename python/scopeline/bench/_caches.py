"""Empties the CPU's caches, by reading more than they hold."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from scopeline.bench._machine import free_bytes
from scopeline.bench._state import likely_library

_TIMES_CACHES = 4  # they do not evict strictly by age
_USUAL_BYTES = 64 << 20  # where the system does not say
_ROW = 1024


def cache_flusher() -> Callable[[], object]:
    """It runs on the library's own threads, so it reaches the cores that a call uses."""
    size = min(_TIMES_CACHES * _cache_bytes(), free_bytes("cpu") // 4)
    # Ones, since pages of zeros that were never written are all one page.
    matrix = np.ones((size // (4 * _ROW), _ROW), np.float32)
    if likely_library() == "numpy":
        return partial(np.matmul, matrix, matrix[0].copy())
    import torch

    return torch.from_numpy(matrix).sum


def _cache_bytes() -> int:
    folder = Path(f"/sys/devices/system/cpu/cpu{min(os.sched_getaffinity(0))}/cache")
    with suppress(OSError, ValueError):
        sizes = [int(file.read_text().strip().removesuffix("K")) for file in folder.glob("*/size")]
        return sum(sizes) << 10 or _USUAL_BYTES
    return _USUAL_BYTES
