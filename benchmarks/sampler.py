"""What sampling stacks costs pure Python code, beside other samplers, and its memory."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from harness import Result, medians, resident_megabytes, skipped
from scopeline import Profiler

Tool = Callable[[], AbstractContextManager[object]]

DEPTH = 50
ROUNDS = 41
CHURN_SECONDS = 60


def leaf(number: int) -> int:
    return number * number % 7


def work(depth: int) -> int:
    return work(depth - 1) if depth else sum(leaf(number) for number in range(2_000_000))


def time_under(tool: Tool) -> float:
    with tool():
        start = time.perf_counter()
        work(DEPTH)
        return time.perf_counter() - start


@contextmanager
def py_spy(program: str) -> Iterator[None]:
    command = [program, "record", "-f", "raw", "-o", os.devnull, "--pid", str(os.getpid())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as spy:
        try:
            if not (spy.stdout and spy.stdout.readline()):
                raise PermissionError("it may not trace this process")
            yield
        finally:
            spy.send_signal(signal.SIGINT)


def peers() -> Iterator[tuple[str, Tool]]:
    """Each at 100 Hz, as scopeline is."""
    try:
        import pyinstrument

        yield "pyinstrument", partial(pyinstrument.Profiler, interval=0.01)
    except ImportError as error:
        skipped("pyinstrument", error)
    try:
        program = shutil.which("py-spy", path=os.path.dirname(sys.executable)) or "py-spy"
        with py_spy(program):
            pass
        yield "py-spy", partial(py_spy, program)
    except OSError as error:
        skipped("py-spy", error)


def churn(seconds: float) -> None:
    """Nearly every sample has a stack that was never seen before."""
    until = time.monotonic() + seconds
    while (now := time.monotonic()) < until:
        exec(compile("sum(range(20_000))", f"/generated/{now}.py", "exec"))


def run() -> Iterator[Result]:
    tools: dict[str, Tool] = {"none": nullcontext, "scopeline": partial(Profiler, auto=True)}
    tools |= peers()
    times = medians({name: partial(time_under, tool) for name, tool in tools.items()}, ROUNDS)
    base = times.pop("none")
    for name, seconds in times.items():
        limit = 1.01 if name == "scopeline" else None
        detail = f"{seconds * 1e3:.1f} ms, {base * 1e3:.1f} ms"
        what = f"Python code {DEPTH} frames deep, under {name}"
        yield Result(what, seconds / base, "x", limit, detail=detail, digits=4)

    with Profiler(auto=True) as profiler:
        churn(CHURN_SECONDS)
        before = resident_megabytes()
        churn(CHURN_SECONDS)
        growth = resident_megabytes() - before
    detail = f"{profiler.profile.dropped['stacks']:,} stacks folded"
    yield Result("Growth in the second minute of ever new stacks", growth, " MB", 1, detail=detail)
