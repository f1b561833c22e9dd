"""Whether guards slow each other down when threads run them at once, with no GIL."""

import os
import sysconfig
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import Result, Sampler, medians, skipped, statement_timer
from scopeline import Profiler, perf_guard, scope

COUNT = 64_000
MOST_THREADS = 8


def plain() -> None:
    pass


@scope("a")
def decorated() -> None:
    pass


NAMES = {"perf_guard": perf_guard, "scope": scope, "plain": plain, "decorated": decorated}
GUARDS = ['with scope("a"): pass', 'with perf_guard("a"): pass', "decorated()"]
CONTROL = "plain()"  # no scope: how well the interpreter and the machine scale


def in_threads(statement: str, threads: int) -> Sampler:
    """Nanoseconds for each statement, in the slowest thread."""
    together = threading.Barrier(threads)

    def work(_: int) -> float:
        sampler = statement_timer([statement], NAMES, COUNT)
        sampler()  # fills the event buffer
        together.wait()
        return sampler()

    def sample() -> float:
        with Profiler() as profiler, ThreadPoolExecutor(threads) as pool:
            slowest = max(pool.map(work, range(threads)))
        assert statement == CONTROL or profiler.profile["a"].calls == 2 * COUNT * threads
        return slowest

    return sample


def run() -> Iterator[Result]:
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    if not sysconfig.get_config_var("Py_GIL_DISABLED") or threads == 1:
        skipped("free threading", "it needs a free-threaded Python and two cores")
        return
    for statement in *GUARDS, CONTROL:
        ns = medians({"many": in_threads(statement, threads), "one": in_threads(statement, 1)}, 31)
        ratio, detail = ns["many"] / ns["one"], f"{ns['many']:.0f} ns, {ns['one']:.0f} ns"
        what = f"`{statement}` in {threads} threads at once, against one thread"
        limit, aim = (1.3, 1.1) if statement in GUARDS else (None, None)
        yield Result(what, ratio, "x", limit, aim, detail)
