"""What a reset, a window and a guard cost as the recording around them ages."""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

from harness import Result, medians
from scopeline import Profiler, perf_guard, scope

OTHER_PATHS, GUARDS = 10_000, 10


def processor_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def resets(count: int) -> None:
    with Profiler() as profiler:
        for number in range(count):
            profiler.reset()
            with scope(f"name {number}"):
                pass


def windows(count: int) -> None:
    with Profiler():
        for number in range(count):
            with Profiler(), scope(f"name {number}"):
                pass


def growth(periods: Callable[[int], None], count: int) -> Result:
    sizes = {"few": count // 10, "many": count}
    times = medians(
        {key: partial(processor_seconds, partial(periods, size)) for key, size in sizes.items()}, 9
    )
    detail = f"{times['many'] * 1e3:.0f} ms, {times['few'] * 1e3:.1f} ms"
    what = f"{count:,} {periods.__name__}, against a tenth as many"
    return Result(what, times["many"] / times["few"], "x", 12, detail=detail)


def guards() -> None:
    for _ in range(GUARDS):
        with perf_guard("guard"), scope("request"), scope("database"):
            pass


def guard_seconds_after(paths: int) -> float:
    """The first few guards, which pay for whatever is done once."""
    with contextlib.redirect_stderr(io.StringIO()):
        guards()
        for number in range(paths):
            with scope(f"name {number}"):
                pass
        return processor_seconds(guards) / GUARDS


def guard_cost() -> Result:
    """Only a recording from start-up leaves a guard its own time line."""
    samples: dict[int, list[float]] = {0: [], OTHER_PATHS: []}
    with tempfile.TemporaryDirectory() as folder:
        for paths in [*samples] * 15:
            command = [sys.executable, __file__, str(paths)]
            output = subprocess.check_output(command, env=os.environ | {"SCOPELINE_OUTPUT": folder})
            samples[paths].append(float(output))
    alone, beside = map(statistics.median, samples.values())
    what = f"A `perf_guard` in a recording of {OTHER_PATHS:,} other paths, against none"
    return Result(
        what, beside / alone, "x", 2, detail=f"{beside * 1e6:.0f} µs, {alone * 1e6:.0f} µs"
    )


def run() -> Iterator[Result]:
    yield guard_cost()
    yield growth(resets, 20_000)
    yield growth(windows, 10_000)


if __name__ == "__main__":
    print(guard_seconds_after(int(sys.argv[1])))
