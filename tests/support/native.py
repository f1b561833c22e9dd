"""Builds C and C++ code against an installed scopeline, as its users would."""

import functools
import os
import shlex
import subprocess
import sys
from pathlib import Path

from support.checks import ROOT

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
OFF = "-DSCOPELINE_WITH_PROFILER=0"
# Unoptimised, the least work is one unit for each target.
FEW_UNITS = "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"
PROGRAMS = ROOT / "tests/native/programs"


def run(*command, env=None, **options):
    # Tools installed beside this Python come first.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=600,
        env={**os.environ, "PATH": path, **(env or {})},
        **options,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@functools.cache
def config(*options):
    return shlex.split(run("scopeline", "config", *options).stdout)


def library():
    return Path(config("--libs")[0].removeprefix("-L"), "libscopeline-1.so")


def build(source, output, *flags, link=True):
    is_c = Path(source).suffix == ".c"
    compiler = os.environ.get("CC", "cc") if is_c else os.environ.get("CXX", "c++")
    ours = config("--cflags", "--libs") if link else config("--cflags")
    standard = "-std=c99" if is_c else "-std=c++17"
    run(compiler, standard, *STRICT, "-pthread", PROGRAMS / source, "-o", output, *flags, *ours)
    return output


def cmake_build(source, folder, *options):
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


def pip_install(source, target, *options):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", target, *options, source)
    return target


def exported_symbols(binary):
    lines = run("nm", "--dynamic", "--defined-only", binary).stdout.splitlines()
    return sorted(line.split()[-1] for line in lines)


def traces_of_scopeline(binary):
    """Its symbols and libraries that are ours."""
    needed = [line for line in run("readelf", "-d", binary).stdout.splitlines() if "NEEDED" in line]
    return [line for line in run("nm", binary).stdout.splitlines() + needed if "scopeline" in line]


def printed_calls(report):
    """{path: calls} from a time line whose paths are short."""
    rows = (line.split() for line in report.splitlines() if "%" in line and "wall" not in line)
    return {
        row[0]: int(row[1].replace(",", "")) for row in rows if row[1].replace(",", "").isdigit()
    }


def reader_arguments(folder):
    """What a compiler needs to build the trace reader and writer into a program."""
    (folder / "build_id.hpp").write_text('#define SCOPELINE_VERSION "0"\n')
    sources = ROOT / "csrc"
    files = [
        file for part in ("base", "format", "profile") for file in (sources / part).rglob("*.cpp")
    ]
    return (
        "-std=c++17",
        "-pthread",
        f"-I{sources}",
        f"-I{folder}",
        *files,
        sources / "os/atomic_file.cpp",
    )
