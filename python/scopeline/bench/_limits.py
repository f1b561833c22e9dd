"""Prints the CPU's peaks as JSON, or null if it was busy. The arguments are threads, and dtypes."""

import json
import sys
from pathlib import Path

import torch

from scopeline._model.work import BANDWIDTH
from scopeline.bench._bandwidth import bandwidth
from scopeline.bench._method import Method
from scopeline.bench._peak import Peak

_ROUNDS, _BEYOND_CACHES, _MOST_DELAY = 4, 1 << 29, 0.1


def _scheduled() -> tuple[int, int]:
    """How long the threads have run, and how long they have waited for a core."""
    lines = [file.read_text().split() for file in Path("/proc/self/task").glob("*/schedstat")]
    return sum(int(one[0]) for one in lines), sum(int(one[1]) for one in lines)


def measured_peaks(threads: int, dtypes: list[str]) -> dict[str, float] | None:
    torch.set_num_threads(threads)
    method, before = Method(1.0), _scheduled()
    peaks = {dtype: Peak("torch", dtype, method) for dtype in dtypes}
    for peak in list(peaks.values()) * _ROUNDS:
        peak.measure()
    found = {dtype: peak.gflops * 1e9 for dtype, peak in peaks.items()}
    found[BANDWIDTH] = bandwidth(_BEYOND_CACHES, "torch", method) * 1e9
    ran, waited = (now - then for now, then in zip(_scheduled(), before, strict=True))
    return found if waited <= _MOST_DELAY * ran else None


if __name__ == "__main__":
    print(json.dumps(measured_peaks(int(sys.argv[1]), sys.argv[2:])))
