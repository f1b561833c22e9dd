"""Whether the numbers are true: known times, and the profiler's account of its own cost."""

import re
import statistics
import time
from collections.abc import Iterator

from harness import Result
from native_scopes import measure
from scopeline import Profiler, scope

SPINS = {1_000: "1 µs", 100_000: "100 µs", 10_000_000: "10 ms"}
ROUNDS = 41


def python_excess(length: int) -> float:
    clock, calls, spent = time.perf_counter_ns, max(1_000_000 // length, 1), 0
    with Profiler() as profiler:
        for _ in range(calls):
            with scope("spin"):
                end = (start := clock()) + length
                while (last := clock()) < end:
                    pass
            spent += last - start
    return (profiler.profile["spin"].total_ns - spent) / calls


def claimed_share() -> float:
    """Of a parent whose children are empty, so that nearly all of its time is ours."""
    with Profiler() as profiler:
        for _ in range(20):
            with scope("parent"):
                for _ in range(1000):
                    with scope("child"):
                        pass
    found = re.search(r"(\d+)% of parent[,.]", profiler.profile.report(width=1000))
    return float(found[1]) if found else 0


def run() -> Iterator[Result]:
    native = measure("spins.cpp", [], [], ROUNDS)
    for length, name in SPINS.items():
        limit = max(length / 100, 50)
        yield Result(f"A C++ spin of {name}: the error", abs(native[str(length)]), " ns", limit)
    for length, name in SPINS.items():
        error = abs(statistics.median(python_excess(length) for _ in range(ROUNDS)))
        yield Result(f"A Python spin of {name}: the error", error, " ns", max(length / 100, 50))
    share = statistics.median(claimed_share() for _ in range(ROUNDS))
    yield Result(
        "A parent of 1,000 empty children: the share that the report calls ours", share, "%"
    )
