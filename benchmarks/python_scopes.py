"""What a Python scope costs, with statistics, histogram and event buffer all on."""

import asyncio
import contextlib
import io
import time
from collections.abc import Iterator

from harness import Result, Sampler, medians, statement_timer
from scopeline import Profiler, perf_guard, scope

COUNT = 20_000


def plain(value: int) -> int:
    return value


NAMES = {
    "perf_guard": perf_guard,
    "scope": scope,
    "perf_counter_ns": time.perf_counter_ns,
    "plain": plain,
    "decorated": perf_guard("a")(plain),
}


def timer(*statements: str) -> Sampler:
    return statement_timer(list(statements), NAMES, COUNT)


def recording(sampler: Sampler, depth: int = 0) -> Sampler:
    def sample() -> float:
        with Profiler() as profiler, contextlib.ExitStack() as stack:
            for level in range(depth):
                stack.enter_context(scope(f"level{level}"))
            for _ in range(4):
                sampler()  # fills the event buffer, as in any long recording
            result = sampler()
        assert sum(row.calls for row in profiler.profile.rows()) > 4 * COUNT
        return result

    return sample


def in_task(sampler: Sampler) -> Sampler:
    async def run() -> float:
        return sampler()

    return lambda: asyncio.run(run())


def single_guard() -> Sampler:
    return recording(timer('with perf_guard("a"): pass'))


def outermost_guard() -> float:
    names = [f"row{number}" for number in range(19)]
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        start = time.perf_counter_ns()
        with perf_guard("info"):
            for name in names:
                with scope(name):
                    pass
        elapsed = time.perf_counter_ns() - start
    assert "info/row18" in printed.getvalue()
    return elapsed


def run() -> Iterator[Result]:
    ns = medians(
        {
            "clocks": timer("perf_counter_ns(); perf_counter_ns()"),
            "guard": single_guard(),
            "names": recording(timer(*(f'with perf_guard("n{n}"): pass' for n in range(64))), 7),
            "off": timer('with scope("a"): pass'),
            "plain": timer("plain(1)"),
            "decorated": recording(timer("decorated(1)")),
            "task": recording(in_task(timer('with perf_guard("a"): pass'))),
            "outermost": outermost_guard,
        }
    )
    ns["decorator"] = ns["decorated"] - ns["plain"]

    def ratio(what: str, ours: str, base: str, limit: float, aim: float) -> Result:
        detail = f"{ns[ours]:.0f} ns, {ns[base]:.0f} ns"
        return Result(what, ns[ours] / ns[base], "x", limit, aim, detail)

    two_calls = "against two `perf_counter_ns()` calls"
    yield ratio(
        f'`with perf_guard("a"): pass`, recording, {two_calls}', "guard", "clocks", 0.52, 0.47
    )
    yield ratio("64 names at depth 8, against one name", "names", "guard", 1.2, 1.05)
    yield ratio(f'`with scope("a"): pass`, not recording, {two_calls}', "off", "clocks", 0.45, 0.3)
    yield ratio("A decorator's added cost, against `with`", "decorator", "guard", 2.5, 2)
    yield ratio("A scope in an asyncio task, against `with` outside one", "task", "guard", 4, 2)
    what = "An outermost guard with 20 rows: start, stop and print"
    yield Result(what, ns["outermost"] / 1e6, " ms", 1)
