"""Memory and import time, each in a process of its own."""

import subprocess
import sys
from collections.abc import Iterator

from harness import Result, medians

PRELUDE = """
import threading
from scopeline import Profiler, scope

def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1000

def finish(profiler, calls):
    profile = profiler.stop()
    profile.report()
    assert sum(row.calls for row in profile.rows()) == calls
"""

GROWTH = """
def run(count):
    for _ in range(count):
        with scope("a"):
            pass

profiler = Profiler().start()
run(1_000_000)
before = megabytes("VmRSS")
run(99_000_000)
print(megabytes("VmRSS") - before)
finish(profiler, 100_000_000)
"""

NAMES = """
profiler = Profiler().start()
for number in range(1_000_000):
    with scope(f"request {number}"):
        pass
finish(profiler, 1_000_000)
print(megabytes("VmHWM"))
"""

THREADS = """
def work():
    for _ in range(100):
        with scope("request"), scope("parse"):
            pass

profiler = Profiler().start()
for _ in range(10_000):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
finish(profiler, 2_000_000)
print(megabytes("VmHWM"))
"""

IMPORT = """
import time
start = time.perf_counter()
import scopeline
print(1000 * (time.perf_counter() - start))
"""


def printed_by(program: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", program]))


def run() -> Iterator[Result]:
    growth = printed_by(PRELUDE + GROWTH)
    yield Result("Memory growth from 1 million to 100 million scopes", growth, " MB", 1)
    for what, program in ("1 million distinct names", NAMES), ("10,000 short threads", THREADS):
        peak = printed_by(PRELUDE + program)
        yield Result(f"{what}: the process's peak, with its report", peak, " MB", 200)
    milliseconds = medians({"import": lambda: printed_by(IMPORT)}, rounds=21)["import"]
    yield Result("`import scopeline`", milliseconds, " ms", 15)
