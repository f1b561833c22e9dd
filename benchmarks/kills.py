"""What a folder holds after SIGKILL at 200 random moments."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import scopeline
from harness import Result

KILLS = 200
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
    return float(killed - process.unix_start_ns - process.length_ns) / 1e9


def run() -> Iterator[Result]:
    delays = random.Random(0)
    lags = [lag_after_a_kill(delays.uniform(0, 4 * KILL_INTERVAL)) for _ in range(KILLS)]
    what = f"SIGKILL at {KILLS} random moments"
    yield Result(f"{what}: folders that do not load", lags.count(None), "", 0)
    late = max((lag for lag in lags if lag is not None), default=0) - KILL_INTERVAL
    detail = f"interval {KILL_INTERVAL * 1e3:g} ms"
    yield Result(
        f"{what}: most behind, beyond one interval", max(late, 0) * 1e3, " ms", 50, None, detail
    )
