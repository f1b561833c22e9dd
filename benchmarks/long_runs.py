"""What checkpoints and steps cost."""

import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Result, medians, statement_timer
from scopeline import Profiler, scope

PATHS = 500
INTERVALS_WATCHED, DEFAULT_INTERVAL = 3, 5


def visit_paths(lengths: random.Random | None = None) -> None:
    for layer in range(PATHS // 20):
        with scope(f"layer {layer}"):
            for operator in range(19):
                with scope(f"operator {operator}"):
                    if lengths:  # so that histograms are as wide as those of real work
                        sum(range(int(lengths.lognormvariate(5, 0.2))))


def checkpoint_nanoseconds() -> int:
    """The processor time of the thread that makes them."""
    for task in Path("/proc/self/task").iterdir():
        if (task / "comm").read_text() == "scopeline-out\n":
            return int((task / "schedstat").read_text().split()[0])
    raise RuntimeError("no thread is making checkpoints")


def checkpoint_cost() -> Result:
    lengths = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Profiler(output=folder) as profiler:
        before, start = checkpoint_nanoseconds(), time.monotonic()
        while time.monotonic() - start < (INTERVALS_WATCHED + 0.2) * DEFAULT_INTERVAL:
            visit_paths(lengths)
            profiler.step()
        each = (checkpoint_nanoseconds() - before) / INTERVALS_WATCHED
    what = f"Checkpoints of {PATHS} paths at the default interval, as a share of one core"
    share = each / 1e7 / DEFAULT_INTERVAL
    return Result(what, share, "%", 0.5, detail=f"{each / 1e6:.1f} ms each")


def step_costs() -> Iterator[Result]:
    for what, has_paths in ("no scopes", False), (f"{PATHS} paths", True):
        with Profiler() as profiler:
            if has_paths:
                visit_paths()
            timer = statement_timer(["step(32)"], {"step": profiler.step}, 640)
            yield Result(f"`step()`, with {what}", medians({"": timer}, 21)[""] / 1e3, " us")


def run() -> Iterator[Result]:
    yield checkpoint_cost()
    yield from step_costs()
