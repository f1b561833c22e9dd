"""The programs of test_races_and_faults.py, with the runtime built for each sanitizer."""

import os
import platform
import re

import pytest

from gpu import driver
from support.checks import ROOT
from support.native import PROGRAMS, build, reader_arguments, run

SOURCES = ROOT / "csrc"
ADDRESS = (
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "--param=asan-instrumentation-with-call-threshold=0",
)
# It knows nothing of fences. Ours order only atomics, on which it never reports: false_clock.cpp is
# what shows that they work.
THREAD = ("-fsanitize=thread",)


def runtime_sources():
    """With those of the model and the format that they reach through the headers."""
    parts = "abi", "checkpoint", "collectors", "cuda", "os", "recorder", "session"
    files = [file for part in parts for file in (SOURCES / part).rglob("*.?pp")]
    files.remove(SOURCES / "abi/compiled_out.cpp")
    for file in files:
        for name in re.findall(r'#include "([\w/]+)\.hpp"', file.read_text()):
            files += set(SOURCES.glob(f"{name}.?pp")) - set(files)
    return sorted(file for file in files if file.suffix == ".cpp")


def checker(folder, flags):
    """Builds the runtime, unoptimised and as one unit. The result runs a program against it.

    So the private names in csrc/profile must differ from the runtime's too.
    """
    (folder / "build_id.hpp").write_text(
        '#define SCOPELINE_VERSION "0"\n#define SCOPELINE_BUILD_ID "0"\n'
    )
    (folder / "all.cpp").write_text("".join(f'#include "{file}"\n' for file in runtime_sources()))
    run(
        *(os.environ.get("CXX", "c++"), "-std=c++17", "-pipe", "-w", *flags, "-pthread"),
        *("-shared", "-fPIC", "-fvisibility=hidden", f"-I{SOURCES}", f"-I{SOURCES / 'include'}"),
        *(f"-I{folder}", folder / "all.cpp", "-o", folder / "runtime.so", "-ldl"),
    )

    def check(name, *arguments, libraries=()):
        linking = folder / "runtime.so", "-ldl", *libraries
        program = build(f"{name}.cpp", folder / name, "-DSANITIZED", *flags, *linking, link=False)
        # Older sanitizers find no room for their shadow memory among very random addresses.
        fixed = "setarch", platform.machine(), "-R"
        run(*fixed, program, *arguments, folder, env={"TSAN_OPTIONS": "halt_on_error=1"})

    return check


def test_thread_sanitizer(tmp_path):
    check = checker(tmp_path, THREAD)
    check("stress", 16, 500)
    check("counts")
    check("parents")
    check("requests")
    check("requests", tmp_path / "requests.json")
    stand_in = driver.build(tmp_path)
    check("cuda_program", libraries=[stand_in, f"-Wl,-rpath,{stand_in.parent}"])


@pytest.mark.slow_build
def test_the_readers_threads(tmp_path):
    program = PROGRAMS / "read_ahead.cpp", *reader_arguments(tmp_path)
    run(os.environ.get("CXX", "c++"), "-pipe", "-w", *THREAD, *program, "-o", tmp_path / "read")
    fixed = "setarch", platform.machine(), "-R"
    run(*fixed, tmp_path / "read", env={"TSAN_OPTIONS": "halt_on_error=1"})


@pytest.mark.slow_build
def test_address_and_undefined_behaviour_sanitizers(tmp_path):
    check = checker(tmp_path, ADDRESS)
    check("stress", 16, 500)
    check("parents")
    check("requests")
    check("requests", tmp_path / "requests.json")
    check("false_clock", 2, 500)
    check("no_memory", 5)
