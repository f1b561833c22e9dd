"""Ten minutes at full rate, and 200 kills. SOAK_SECONDS and KILLS shorten them."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import scopeline
from harness import Result
from native_scopes import compile_program

KILL_INTERVAL = 0.05

VICTIM = f"""
import sys
from scopeline import Profiler, scope

with Profiler(output=sys.argv[1], interval={KILL_INTERVAL}) as profiler, scope("job"):
    print(flush=True)
    while True:
        for number in range(200):
            with scope(f"op {{number}}"):
                pass
        profiler.step()
"""


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def soak(seconds: float) -> Iterator[Result]:
    interval = min(5, seconds / 40)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        command = [compile_program("soak.cpp", folder), str(output), str(interval)]
        memory, disk = [], []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            for _ in range(10):
                time.sleep(seconds / 10)
                memory.append(resident_megabytes(job.pid))
                disk.append(sum(file.stat().st_size for file in output.glob("*.json")) / 1e6)
            made = int(job.communicate()[0])
        counted = sum(row.calls for row in scopeline.load(output).rows())
    what = f"{seconds:g} s at full rate on 2 threads"
    for name, sizes, limit in ("memory", memory, 4), ("disk", disk, 0.5):
        growth = max(max(sizes[2:]) - sizes[1], 0)
        yield Result(f"{what}: growth of {name}", growth, " MB", limit, detail=f"{sizes[1]:.1f} MB")
    yield Result(f"{what}: calls miscounted", abs(made - counted), "", 0, detail=f"{made:,} calls")


def lag_after_a_kill(delay: float) -> float | None:
    """How many seconds the folder is behind. None if it does not load as it should."""
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(
            [sys.executable, "-c", VICTIM, folder], stdout=subprocess.PIPE
        ) as job:
            assert job.stdout
            job.stdout.readline()
            time.sleep(delay)
            job.kill()
            killed = time.time_ns()
        try:
            profile = scopeline.load(folder)
        except ValueError:
            return None
    if not profile.dropped["incomplete"] or profile.dropped["damaged"]:
        return None
    (process,) = profile._data.processes()
    return float(killed - process["unix_start_ns"] - process["length_ns"]) / 1e9


def kills(count: int) -> Iterator[Result]:
    delays = random.Random(0)
    lags = [lag_after_a_kill(delays.uniform(0, 4 * KILL_INTERVAL)) for _ in range(count)]
    what = f"SIGKILL at {count} random moments"
    yield Result(f"{what}: folders that do not load", lags.count(None), "", 0)
    late = max((lag for lag in lags if lag is not None), default=0) - KILL_INTERVAL
    detail = f"interval {KILL_INTERVAL * 1e3:g} ms"
    yield Result(
        f"{what}: most behind, beyond one interval", max(late, 0) * 1e3, " ms", 50, None, detail
    )


def run() -> Iterator[Result]:
    yield from kills(int(os.environ.get("KILLS", 200)))
    yield from soak(float(os.environ.get("SOAK_SECONDS", 600)))
