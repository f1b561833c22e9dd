"""Tests of the Python package, run again with its bindings under AddressSanitizer."""

import json
import os
import platform
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from scopeline import _native
from support.checks import ROOT
from support.native import library, run

BUILD = Path(sys.prefix, "build")
COMPILER = os.environ.get("CXX", "c++")
ADDRESS = "-fsanitize=address", "--param=asan-instrumentation-with-call-threshold=0"
TESTS = (
    "core/test_decorators.py",
    "core/test_generators.py",
    "core/test_greenlets.py",
    "core/test_profiler.py",
    "core/test_tasks.py",
    "models/test_backward.py",
    "traces/test_old_files.py",
)


def build_bindings(folder):
    """Only they are compiled. The libraries under them would take several times as long."""
    installed = Path(_native.__file__)
    module = shutil.copytree(installed.parent, folder / "scopeline") / installed.name
    sources = sorted((ROOT / "csrc/bindings").rglob("*.cpp"))
    (folder / "all.cpp").write_text("".join(f'#include "{file}"\n' for file in sources))
    steps = json.loads(run("ninja", "-C", BUILD, "-t", "compdb").stdout)
    words = shlex.split(next(one["command"] for one in steps if "_native.dir" in one["output"]))
    flags = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith(("-D", "-I", "-isystem")) or before == "-isystem"
    ]
    run(
        *(COMPILER, "-std=c++17", "-pipe", "-w", "-shared", "-fPIC", "-fvisibility=hidden"),
        *(*ADDRESS, *flags, folder / "all.cpp", "-o", module),
        *("-Wl,--start-group", *BUILD.rglob("*.a"), "-Wl,--end-group"),
        *(library(), "-Wl,-rpath,$ORIGIN/lib"),
    )
    return module


@pytest.mark.slow_build
@pytest.mark.skipif(not BUILD.is_dir(), reason="needs the build folder that `make test` keeps")
def test_the_bindings_under_address_sanitizer(tmp_path):
    module = build_bindings(tmp_path)
    # The sanitizer must be loaded first, and it looks for the C++ library as it starts.
    names = "libasan.so", "libstdc++.so"
    preloaded = (run(COMPILER, f"-print-file-name={name}").stdout.strip() for name in names)
    env = {
        "LD_PRELOAD": " ".join(preloaded),
        "ASAN_OPTIONS": "detect_leaks=0",  # CPython frees little at exit
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(tmp_path),
    }
    # Older sanitizers find no room for their shadow memory among very random addresses.
    python = "setarch", platform.machine(), "-R", sys.executable
    where = run(*python, "-c", "import scopeline; print(scopeline._native.__file__)", env=env)
    assert where.stdout == f"{module}\n"
    options = "--capture=sys", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"
    run(*python, "-m", "pytest", *options, *TESTS, env=env, cwd=ROOT / "tests")
