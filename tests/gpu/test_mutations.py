"""The stand-in is worth trusting only if it notices when a safeguard is taken out."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.checks import ROOT
from support.native import cmake_build

# The file, what to find, what to put there, and the test that must then fail.
MUTATIONS = {
    "the poller's relaxed mode": (
        "resolver.cpp",
        "const RelaxedMode relaxed;",
        "const struct { Result result = success; } relaxed;",
        "test_capture.py::test_a_whole_recording_inside_another_threads_capture",
    ),
    "the capture check at exit": (
        "open_pair.cpp",
        r"check_not_capturing\(pair\.stream\.handle\)",
        "Skip::no",
        "test_capture.py::test_a_capture_that_begins_inside_a_scope",
    ),
    "a pool for each context": (
        "context.cpp",
        r"known->handle == handle && known->id == id",
        "true",
        "test_streams.py::test_each_context_has_its_own_events_and_the_thread_is_left_as_found",
    ),
    "renewing the anchor": (
        "anchor.cpp",
        r"present - taken_ < lifetime",
        "true",
        "test_timing.py::test_spans_lie_on_the_host_clock_despite_drift_and_jumps",
    ),
    "rechecking a context's id": (
        "context.cpp",
        r"present_id == id",
        "true",
        "test_failures.py::test_a_device_reset_that_brings_the_same_handle_back",
    ),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutant")
    for name in "cmake", "csrc":
        shutil.copytree(ROOT / name, folder / name)
    for name in "CMakeLists.txt", "pyproject.toml":
        shutil.copy(ROOT / name, folder)
    return folder


def outcome_with_runtime_from(source, tests, library):
    built = cmake_build(source, source / "build", "-DCMAKE_BUILD_TYPE=None")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests]
    environment = {
        "LD_LIBRARY_PATH": str(built / "csrc"),
        "STAND_IN_FOLDER": str(library.parents[2]),
    }
    return subprocess.run(command, cwd=ROOT / "tests/gpu", env=os.environ | environment).returncode


def test_unchanged_it_passes(source, library):
    tests = [test for *_, test in MUTATIONS.values()]
    assert outcome_with_runtime_from(source, tests, library) == pytest.ExitCode.OK


@pytest.mark.parametrize("safeguard", MUTATIONS)
def test_without(source, library, safeguard):
    name, pattern, replacement, test = MUTATIONS[safeguard]
    file = source / "csrc/cuda" / name
    original = file.read_text()
    mutant, changes = re.subn(pattern, replacement, original)
    assert changes == 1
    file.write_text(mutant)
    try:
        assert outcome_with_runtime_from(source, [test], library) == pytest.ExitCode.TESTS_FAILED
    finally:
        file.write_text(original)
