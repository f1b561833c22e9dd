"""What checkpoints and steps cost, and how fast many ranks are merged."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Result, medians, statement_timer
from scopeline import Profiler, scope

PATHS, RANKS = 500, 1024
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


def write_ranks(folder: Path) -> None:
    """One real rank's file, renumbered."""
    os.environ |= {"RANK": "0", "WORLD_SIZE": str(RANKS)}
    lengths = random.Random(0)
    with Profiler(output=folder, events=0) as profiler:
        for _ in range(100):
            visit_paths(lengths)
            profiler.step()
    del os.environ["RANK"], os.environ["WORLD_SIZE"]
    (first,) = folder.iterdir()
    saved = json.loads(text := first.read_text())["scopeline"]["processes"][0]
    for rank in range(1, RANKS):
        changes = {'"rank":0': f'"rank":{rank}', saved["family"]: f"{rank:016x}"}
        changes |= {f'"pid":{saved["pid"]},': f'"pid":{rank},', "-rank0-": f"-rank{rank}-"}
        name, content = first.name, text
        for old, new in changes.items():
            name, content = name.replace(old, new), content.replace(old, new)
        (folder / name).write_text(content)


def many_ranks() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        write_ranks(Path(folder))
        size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
        command = [sys.executable, "-m", "scopeline", "report", folder, "--view", "ranks"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
            assert job.stdout
            report = job.stdout.read()
            usage = os.wait4(job.pid, 0)[2]
        seconds = time.perf_counter() - start
    assert f"{RANKS:,} ranks" in report
    what = f"{RANKS:,} ranks of {PATHS} paths, merged and reported"
    processor = usage.ru_utime + usage.ru_stime
    yield Result(what, seconds, " s", 5, detail=f"{size:.0f} MB, {processor:.1f} s of processor")
    yield Result(f"{what}: peak memory", usage.ru_maxrss / 1e3, " MB", 500)


def run() -> Iterator[Result]:
    yield checkpoint_cost()
    yield from step_costs()
    yield from many_ranks()
