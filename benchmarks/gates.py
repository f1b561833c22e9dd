"""How often `scopeline diff --fail-over` and the pytest plugin are wrong, beside other load."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Result

RUNS = 5
FAILED, CANNOT_TELL = 1, 3
REGRESSIONS = {
    "renamed": "A scope is replaced by a slower one",
    "oftener": "A scope runs three times as often",
    "between": "Time is added between scopes",
    "rare": "Every 11th call has a cost",
    "always": "A scope that ran in 2 runs of 5 runs in all",
    "deep": "One deep scope is 5x slower",
    "every": "Every scope is slower alike",
}

# A step is 40 units of arithmetic, and each regression adds 4.
JOB = """
from scopeline import scope

def step(change, number=0, run=0):
    def work(units):
        sum(range(units * (8800 if change == "every" else 8000)))

    with scope("flash_attention" if change == "renamed" else "attention"):
        work(17 + 4 * (change == "renamed"))
    for _ in range(3 if change == "oftener" else 1):
        with scope("norm"):
            work(2)
    work(4 * (change == "between"))
    with scope("ffn"):
        work(20 - 3 * (change == "faster") + 44 * (change == "rare" and number % 11 == 0))
        with scope("gate"), scope("gelu"):
            work(5 if change == "deep" else 1)
    if change == "always" or (change == "sometimes" and run < 2):
        with scope("retry"):
            work(7)
"""
RECORD = """
import sys
from job import step
from scopeline import Profiler

with Profiler(events=0) as profiler:
    for number in range(44):
        step(sys.argv[1], number, int(sys.argv[2]))
profiler.profile.save(sys.argv[3])
"""
TEST = """
import os, pytest
from job import step

@pytest.mark.parametrize("number", range(10))
def test_step(scopeline_bench, number):
    scopeline_bench(step, os.environ["CHANGE"])
"""
LOAD = """
import random, time
while True:
    until = time.perf_counter() + random.expovariate(1 / 0.05)
    while time.perf_counter() < until:
        bytes(1 << 22)
    time.sleep(random.expovariate(1 / 0.05))
"""


@contextmanager
def other_load() -> Iterator[None]:
    """A process for each core, busy half of the time in bursts."""
    others = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def python(work: Path, *arguments: object, change: str = "") -> subprocess.CompletedProcess[str]:
    command, env = [sys.executable, *map(str, arguments)], {**os.environ, "CHANGE": change}
    return subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)


def gate(work: Path, change: str) -> int:
    sides = {"before": "sometimes" if change == "always" else "none", "after": change}
    for run in range(RUNS):
        for side, version in sides.items():
            (work / side).mkdir(exist_ok=True)
            python(work, "-c", RECORD, version, run, f"{side}/{run}.json").check_returncode()
    result = python(work, "-m", "scopeline", "diff", *sides, "--fail-over", "5%")
    if "error" in result.stderr:
        raise RuntimeError(result.stderr)
    return result.returncode


def diffs(work: Path, same: int, each: int) -> Iterator[Result]:
    with other_load():
        codes = Counter(gate(work, "none") for _ in range(same))
    what = f"The same code beside other load: gates of {same} that report a regression"
    detail = f"{codes[CANNOT_TELL]} cannot tell, {codes[0]} pass"
    yield Result(what, codes[FAILED], "", same / 100, detail=detail)
    codes = Counter(gate(work, "faster") for _ in range(each))
    what = f"The largest scope is 15% faster: gates of {each} that report a regression"
    yield Result(
        what, codes[FAILED], "", detail=f"{codes[CANNOT_TELL]} cannot tell, {codes[0]} pass"
    )
    for change, text in REGRESSIONS.items():
        codes = Counter(gate(work, change) for _ in range(each))
        what, caught = f"{text}: gates of {each} that do not pass", each - codes[0]
        detail = f"{codes[FAILED]} fail, {codes[CANNOT_TELL]} cannot tell"
        least = None if change == "every" else 0.95 * each  # only a quiet machine can show that
        yield Result(what, caught, "", least, detail=detail, higher_is_better=True)


def plugin(work: Path, sessions: int) -> Iterator[Result]:
    def session(change: str, *options: str) -> Counter[str]:
        quick = "-q", "--tb=no", "--scopeline-seconds=0.2"
        lines = python(work, "-m", "pytest", *quick, *options, change=change).stdout.splitlines()
        return Counter(line.split()[-1] for line in lines if line.startswith("test_job.py::"))

    for _ in range(RUNS):
        session("none", "--scopeline-save=baseline")
    gated = "--scopeline-compare=baseline", "--scopeline-fail-over=5%"
    with other_load():
        found = sum((session("none", *gated) for _ in range(sessions)), Counter[str]())
    what = f"The plugin, beside other load: unchanged tests of {found.total()} that report one"
    yield Result(
        what, found["failed"], "", found.total() / 100, detail=f"{found['tell']} cannot tell"
    )
    found = session("deep", *gated) + session("renamed", *gated)
    what = f"The plugin, with a regression: tests of {found.total()} that do not pass"
    detail = f"{found['failed']} fail, {found['tell']} cannot tell"
    caught = found["failed"] + found["tell"]
    yield Result(what, caught, "", 0.95 * found.total(), detail=detail, higher_is_better=True)


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "job.py").write_text(JOB)
        (work / "test_job.py").write_text(TEST)
        yield from diffs(work, same=100, each=20)
        yield from plugin(work, sessions=10)
