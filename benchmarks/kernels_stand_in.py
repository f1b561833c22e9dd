"""Our own work for each kernel under kernels=True, against a stand-in for CUPTI.

These are no GPU figures: the real CUPTI adds its own cost to every launch.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from harness import Result, medians, resident_megabytes
from scopeline import Profiler, scope

NAMES = [f"_ZN2at6native29vectorized_elementwise_kernel{'x' * 200}{at}" for at in range(100)]


def launch(gpu: Any, count: int) -> None:
    for number in range(count // 1000):
        with scope(f"layer {number % 50}"):
            gpu.launch_many(NAMES, 1000)


def nanoseconds(gpu: Any, profiler: Profiler, is_ours: bool) -> float:
    """CPU time of all threads, or with the callback silenced that of the stand-in's thread."""
    gpu.set(is_silent=not is_ours)
    clock = time.process_time_ns if is_ours else time.thread_time_ns
    start = clock()
    launch(gpu, 1_000_000)
    time.sleep(0.15)  # until the last buffer has been read
    spent = clock() - start
    profiler.reset()
    return spent / 1_000_000


def run() -> Iterator[Result]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    cupti = import_module("kernel_timing.cupti")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STAND_IN_LIBRARY"] = str(import_module("gpu.driver").build(Path(folder)))
        os.environ["STAND_IN_CUPTI"] = str(cupti.build(Path(folder), "-O2"))
        gpu = cupti.Gpu(is_instant=True)
    with Profiler(kernels=True) as profiler:
        samplers = {
            "all": lambda: nanoseconds(gpu, profiler, True),
            "stand-in": lambda: nanoseconds(gpu, profiler, False),
        }
        ns = medians(samplers, 11)
        detail = f"{ns['all']:.0f} ns, {ns['stand-in']:.0f} ns"
        what = "Our own work for a kernel: both callbacks, decoding and totals"
        yield Result(what, ns["all"] - ns["stand-in"], " ns", 200, None, detail)

        gpu.set(is_silent=False)
        launch(gpu, 5_000_000)
        before = resident_megabytes()
        launch(gpu, 95_000_000)
        growth = resident_megabytes() - before
    assert sum(row.calls for row in profiler.profile.rows(device="gpu")) == 100_000_000
    yield Result("Memory growth from 5 to 100 million kernels", growth, " MB", 5)
