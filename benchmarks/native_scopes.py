"""What a C++ scope costs, with statistics, histogram and event buffer all on.

To include Tracy, set TRACY_PREFIX to where conda-forge's tracy-profiler-client is installed.
"""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import ROUNDS, Result, skipped

SOURCES = Path(__file__).parent / "native"
TURNS = 1_000_000

# Tracy announces itself on the network, so it gets a namespace of its own. It discards its events
# unless the loopback interface there is up.
LOOPBACK_ONLY = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""


def compile_program(source: str, folder: str, *flags: str) -> str:
    config = [sys.executable, "-m", "scopeline", "config", "--cflags", "--libs"]
    ours = shlex.split(subprocess.check_output(config, text=True))
    program = f"{folder}/benchmark"
    compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2", "-pthread"]
    subprocess.run([*compiler, SOURCES / source, "-o", program, *ours, *flags], check=True)
    return program


def measure(source: str, flags: list[str], launcher: list[str], rounds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        program = compile_program(source, folder, *flags)
        output = subprocess.check_output([*launcher, program, str(rounds)], text=True)
    samples = defaultdict(list)
    for name, value in map(str.split, output.splitlines()):
        samples[name].append(float(value))
    return {name: statistics.median(values) for name, values in samples.items()}


def against_tracy(prefix: str) -> Result:
    flags = ["-DTRACY_ENABLE", f"-I{prefix}/include", f"-I{prefix}/include/tracy"]
    flags += [f"-L{prefix}/lib", "-lTracyClient", f"-Wl,-rpath,{prefix}/lib"]
    launcher = ["unshare", "--net", "--map-root-user", sys.executable, "-c", LOOPBACK_ONLY]
    ns = measure("scopes.cpp", flags, launcher, ROUNDS)
    detail = f"{ns['scope']:.1f} ns, {ns['tracy']:.1f} ns"
    what = "Against a Tracy zone, while Tracy keeps its events"
    return Result(
        what, ns["tracy"] / ns["scope"], "x faster", 1.5, 2, detail, higher_is_better=True
    )


def instructions() -> Result:
    """Those of the call site too. Two lengths of one loop tell them from the program's others."""
    with tempfile.TemporaryDirectory() as folder:
        program = compile_program("instructions.cpp", folder)

        def counted(scopes: int, empty_turns: int) -> int:
            callgrind = "valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"
            command = [*callgrind, program, str(scopes), str(empty_turns)]
            log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
            return int(log.partition("Collected :")[2].split()[0])

        each = (counted(2 * TURNS, TURNS) - counted(TURNS, 2 * TURNS)) / TURNS
    return Result("Instructions of one `SCOPELINE_SCOPE`, by callgrind", round(each), "", 100, 80)


def run() -> Iterator[Result]:
    ns = measure("scopes.cpp", [], [], ROUNDS)

    def ratio(what: str, ours: str, base: str, *targets: float | None) -> Result:
        limit, aim = (*targets, None, None)[:2]
        return Result(
            what, ns[ours] / ns[base], "x", limit, aim, f"{ns[ours]:.1f} ns, {ns[base]:.1f} ns"
        )

    yield ratio(
        "`SCOPELINE_SCOPE`, recording, against two counter reads", "scope", "reads", 1.45, 1.15
    )
    yield ratio("`SCOPELINE_DYNAMIC_SCOPE`, against the same", "dynamic", "reads", 1.45, 1.3)
    yield ratio("Not recording, against the same", "off", "reads", 0.05)
    yield ratio("Two threads at once against one, for each scope", "two_threads", "scope", 1.1)
    yield ratio("Two threads against two processes", "two_threads", "two_processes", 1.1)
    if shutil.which("valgrind"):
        yield instructions()
    else:
        skipped("instructions", "valgrind is not installed")
    if prefix := os.environ.get("TRACY_PREFIX"):
        yield against_tracy(prefix)
    else:
        skipped("Tracy", "TRACY_PREFIX is not set")
