"""The stand-in is worth trusting only if it notices when a safeguard is taken out."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.checks import ROOT
from support.native import FEW_UNITS, cmake_build

pytestmark = pytest.mark.slow_build

# The file, what to find, what to put there, and the test that must then fail. One build holds them
# all, and REMOVED is true for the one that the environment names.
MUTATIONS = {
    "the poller's relaxed mode": (
        "resolver.cpp",
        "const RelaxedMode relaxed;",
        "const auto mode = REMOVED ? nullptr : std::make_unique<RelaxedMode>();"
        "const struct { Result result; } relaxed{mode ? mode->result : success};",
        "test_capture.py::test_a_whole_recording_inside_another_threads_capture",
    ),
    "the capture check at exit": (
        "open_pair.cpp",
        r"check_not_capturing\(pair\.stream\.handle\)",
        r"(REMOVED ? Skip::no : \g<0>)",
        "test_capture.py::test_a_capture_that_begins_inside_a_scope",
    ),
    "a pool for each context": (
        "context.cpp",
        r"known->handle == handle && known->id == id",
        r"(REMOVED || (\g<0>))",
        "test_streams.py::test_each_context_has_its_own_events_and_the_thread_is_left_as_found",
    ),
    "renewing the anchor": (
        "anchor.cpp",
        r"present - taken_ < lifetime",
        r"(REMOVED || (\g<0>))",
        "test_timing.py::test_spans_lie_on_the_host_clock_despite_drift_and_jumps",
    ),
    "rechecking a context's id": (
        "context.cpp",
        r"present_id == id",
        r"(REMOVED || (\g<0>))",
        "test_failures.py::test_a_device_reset_that_brings_the_same_handle_back",
    ),
}


IS_NAMED = 'std::string_view(std::getenv("WITHOUT")) == "{}"'


@pytest.fixture(scope="module")
def mutant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutant")
    for name in "cmake", "csrc":
        shutil.copytree(ROOT / name, folder / name)
    for name in "CMakeLists.txt", "pyproject.toml":
        shutil.copy(ROOT / name, folder)
    for safeguard, (name, pattern, replacement, _) in MUTATIONS.items():
        file = folder / "csrc/cuda" / name
        switched = replacement.replace("REMOVED", IS_NAMED.format(safeguard))
        source, changes = re.subn(pattern, switched, file.read_text())
        assert changes == 1
        file.write_text("#include <cstdlib>\n#include <string_view>\n" + source)
    options = "-DCMAKE_BUILD_TYPE=None", *FEW_UNITS
    return cmake_build(folder, folder / "build", *options) / "csrc"


def outcome_without(safeguard, tests, mutant, library):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests]
    environment = {
        "WITHOUT": safeguard,
        "LD_PRELOAD": str(mutant / "libscopeline-1.so"),
        "STAND_IN_FOLDER": str(library.parents[2]),
    }
    return subprocess.run(command, cwd=ROOT / "tests/gpu", env=os.environ | environment).returncode


def test_unchanged_it_passes(mutant, library):
    tests = [test for *_, test in MUTATIONS.values()]
    assert outcome_without("nothing", tests, mutant, library) == pytest.ExitCode.OK


@pytest.mark.parametrize("safeguard", MUTATIONS)
def test_without(mutant, library, safeguard):
    tests = MUTATIONS[safeguard][-1:]
    assert outcome_without(safeguard, tests, mutant, library) == pytest.ExitCode.TESTS_FAILED
