"""Tests of the Python package, run again with all its native code under ASan and UBSan."""

import os
import platform
import sys

import pytest

from support.checks import ROOT
from support.native import run

COMPILER = os.environ.get("CXX", "c++")
# The check for null takes a cancelled thread's unwinding, which has no object, for an error.
FLAGS = (
    "-O0 -g1 -fsanitize=address,undefined -fno-sanitize=null -fno-sanitize-recover=all "
    "--param=asan-instrumentation-with-call-threshold=0"
)
TESTS = (
    "core/test_decorators.py",
    "core/test_generators.py",
    "core/test_greenlets.py",
    "core/test_profiler.py",
    "core/test_sampling.py",
    "core/test_shutdown.py",
    "core/test_slowest.py",
    "core/test_tasks.py",
    "kernel_timing/test_failures.py",
    "kernel_timing/test_recording.py",
    "models/test_backward.py",
    "models/test_node_hooks.py",
    "models/test_node_reading.py",
    "resources/test_tensors.py",
    "runs/test_endings.py",
    "runs/test_sampled_processes.py",
    "traces/test_many_cores.py",
    "traces/test_old_files.py",
)
# These need addresses that are used again, or a C++ program without the preload.
LEFT_OUT = "task_that_dies", "cpp_program", "exit_in_a_signal_handler", "graph_does_not_grow"


def install_sanitized(folder):
    run(
        *(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", ROOT),
        *(
            "--target",
            folder,
            "-Ccmake.build-type=Debug",
            f"-Ccmake.define.CMAKE_CXX_FLAGS_DEBUG={FLAGS}",
        ),
    )
    (module,) = (folder / "scopeline").glob("_native*.so")
    return module


@pytest.mark.slow_build
def test_the_package_under_sanitizers(tmp_path):
    module = install_sanitized(tmp_path)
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
    chosen = "-k", f"not ({' or '.join(LEFT_OUT)})"
    run(*python, "-m", "pytest", *options, *chosen, *TESTS, env=env, cwd=ROOT / "tests")
