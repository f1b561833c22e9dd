"""How long the verdicts on a large job and on a hang take, and whether a rank's file grows."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Result, spin
from long_runs import PATHS, visit_paths
from scopeline import Profiler, scope

RANKS, STEPS, SLOW_RANK = 1024, 100_000, 700
STEP_SECONDS = 500e-6
HANGING = """
import sys, time, torch
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
for step in range(100):
    time.sleep(0.1)
    if (torch.distributed.get_rank(), step) == (1, 20):
        print("HANGS", file=sys.stderr, flush=True)
        time.sleep(600)
    model(torch.ones(4, 8)).sum().backward()
"""


def record(folder: Path, steps: int, load_seconds: float) -> Path:
    """One rank of a job whose steps all end together."""
    os.environ |= {"RANK": "0", "WORLD_SIZE": str(RANKS)}
    lengths = random.Random(0)
    with Profiler(output=folder, events=0, interval=3600) as profiler:
        for step in range(steps):
            end = time.perf_counter() + STEP_SECONDS
            with scope("load"):
                spin(load_seconds)
            visit_paths(lengths if step < 100 else None)
            with scope("all_reduce"):
                spin(end - time.perf_counter())
            profiler.step()
    del os.environ["RANK"], os.environ["WORLD_SIZE"]
    return next(folder.iterdir())


def copy_as(file: Path, ranks: list[int], folder: Path) -> None:
    saved = json.loads(text := file.read_text())["scopeline"]["processes"][0]
    for rank in ranks:
        changes = {'"rank":0': f'"rank":{rank}', saved["family"]: f"{rank:016x}"}
        changes |= {f'"pid":{saved["pid"]},': f'"pid":{rank + 1},', "-rank0-": f"-rank{rank}-"}
        name, content = file.name, text
        for old, new in changes.items():
            name, content = name.replace(old, new), content.replace(old, new)
        (folder / name).write_text(content)


def verdict(folder: Path, view: str) -> Iterator[Result]:
    command = [sys.executable, "-m", "scopeline", "report", str(folder), "--view", view]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        report = job.stdout.read()
        usage = os.wait4(job.pid, 0)[2]
    seconds = time.perf_counter() - start
    assert f"The straggler is rank {SLOW_RANK}." in report, report
    size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    what = f"The view `{view}` of {RANKS:,} ranks, {PATHS} paths and {STEPS:,} steps"
    yield Result(what, seconds, " s", 5, 2, f"{size:.0f} MB of files")
    yield Result("Its peak memory", usage.ru_maxrss / 1e3, " MB", 500)


def time_to_report_a_hang() -> Result:
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        print(HANGING, file=script, flush=True)
        launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"
        command = [sys.executable, "-m", "scopeline", "run", "--", *launcher, script.name]
        loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=loopback) as job:
            assert job.stderr
            marks = (time.monotonic() for line in job.stderr if "HANGS" in line or "Hang:" in line)
            hung, reported = next(marks), next(marks)
            job.terminate()
            job.communicate()
    return Result("From a hang to its report", reported - hung, " s", 30)


def run() -> Iterator[Result]:
    yield time_to_report_a_hang()
    with tempfile.TemporaryDirectory() as scratch:
        short, usual, slow, job = (
            Path(scratch, name) for name in ("short", "usual", "slow", "job")
        )
        job.mkdir()
        before, after = (record(*one, 0) for one in ((short, STEPS // 10), (usual, STEPS)))
        copy_as(after, [rank for rank in range(RANKS) if rank != SLOW_RANK], job)
        copy_as(record(slow, STEPS, 0.4 * STEP_SECONDS), [SLOW_RANK], job)
        for view in "ranks", "findings":
            yield from verdict(job, view)
        sizes = [file.stat().st_size for file in (after, before)]
        detail = f"{sizes[0] / 1e3:.0f} kB, {sizes[1] / 1e3:.0f} kB"
        yield Result(
            "A rank's file, against a tenth as many steps",
            sizes[0] / sizes[1],
            "x",
            1.5,
            None,
            detail,
        )
