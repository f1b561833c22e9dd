"""Whether the numbers are true: known times, and the profiler's account of its own cost."""

import re
import statistics
import time
from collections.abc import Iterator
from functools import partial

from harness import Result, medians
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


def python_overhang(length: int = 1000, calls: int = 1000) -> float:
    """Times spins from outside, with no scope, and takes off the loop around them."""
    clock, spent = time.perf_counter_ns, 0
    first = clock()
    for _ in range(calls):
        end = (start := clock()) + length
        while (last := clock()) < end:
            pass
        spent += last - start
    outside, again = (middle := clock()) - first - spent, 0
    for _ in range(calls):
        again += last - start
    return (outside - (clock() - middle)) / calls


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


def error_of(language: str, length: int, excess: float, overhang: float) -> Result:
    """A spin begins before its first reading and ends after its last: that is its overhang."""
    what = f"A {language} spin of {SPINS[length]}: the error"
    detail = f"{excess:,.0f} ns over the readings, of which {overhang:.0f} ns is overhang"
    return Result(what, abs(excess - overhang), " ns", max(length / 100, 50), None, detail)


def run() -> Iterator[Result]:
    native = measure("spins.cpp", [], [], ROUNDS)
    for length in SPINS:
        yield error_of("C++", length, native[str(length)], native["overhang"])
    for length in SPINS:
        ns = medians(
            {"excess": partial(python_excess, length), "overhang": python_overhang}, ROUNDS
        )
        yield error_of("Python", length, ns["excess"], ns["overhang"])
    share = statistics.median(claimed_share() for _ in range(ROUNDS))
    yield Result(
        "A parent of 1,000 empty children: the share that the report calls ours", share, "%"
    )
