"""What a scope with a parent costs, and what a thread pool pays for its work's place."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import ROUNDS, Result, medians, statement_timer
from native_scopes import measure
from python_scopes import COUNT
from scopeline import Profiler, here, scope

SUBMITTED = 2000


def python_costs() -> dict[str, float]:
    statements = {"under": 'with scope("a", parent=parent): pass', "scope": 'with scope("a"): pass'}
    with Profiler() as profiler:
        with scope("request"):
            names = {"scope": scope, "parent": here()}
        ns = medians(
            {what: statement_timer([one], names, COUNT) for what, one in statements.items()}
        )
    assert profiler.profile["request/a"].calls > COUNT
    return ns


def pool_costs() -> dict[str, float]:
    work = scope("work")(lambda: 0)

    def unrecorded() -> float:
        start = time.perf_counter_ns()
        for future in [pool.submit(work) for _ in range(SUBMITTED)]:
            future.result()
        return (time.perf_counter_ns() - start) / SUBMITTED

    def recorded() -> float:
        with Profiler() as profiler, scope("request"):
            ns = unrecorded()
        assert profiler.profile["request/work"].calls == SUBMITTED
        return ns

    with ThreadPoolExecutor(1) as pool:
        return medians({"under": recorded, "scope": unrecorded})


def run() -> Iterator[Result]:
    for what, ns, target in [
        ("`scope(parent=)` against `scope()`", python_costs(), 2),
        (
            "`SCOPELINE_SCOPE_UNDER` against `SCOPELINE_SCOPE`",
            measure("scopes.cpp", [], [], ROUNDS),
            2,
        ),
        ("An empty scope in a `ThreadPoolExecutor`, against not recording", pool_costs(), None),
    ]:
        detail = f"{ns['under']:.1f} ns, {ns['scope']:.1f} ns"
        yield Result(what, ns["under"] / ns["scope"], "x", target, detail=detail)
