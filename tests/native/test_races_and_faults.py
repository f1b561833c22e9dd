"""The runtime under races and faults: as the wheel has it, and built with the sanitizers."""

import platform

import pytest

from scopeline import load
from support.checks import ROOT, calls
from support.native import build, cmake_build, run

# GCC warns that ThreadSanitizer ignores fences. Ours order atomics alone, where it reports nothing.
SANITIZERS = {
    "thread": ["-fsanitize=thread"],
    "address": [
        "-fsanitize=address,undefined,float-cast-overflow",
        "-fno-sanitize-recover=all",
        "-D_GLIBCXX_ASSERTIONS",
    ],
}


def test_counts_are_exact_whatever_other_threads_do(tmp_path):
    run(build("stress.cpp", tmp_path / "stress", "-O2"), 60, 20_000, tmp_path / "output")


def test_no_snapshot_is_torn_and_the_clock_may_jump(tmp_path):
    run(build("false_clock.cpp", tmp_path / "program", "-O2", "-ldl"), 500, 50_000, tmp_path)
    files = list(tmp_path.glob("jumps*.json"))
    assert len(files) == 20
    for profile in map(load, files):
        assert profile.clock == "monotonic"
        assert "all/outer/inner" in calls(profile)


def test_any_allocation_may_fail(tmp_path):
    run(build("no_memory.cpp", tmp_path / "program"), 1, tmp_path)
    assert not list(tmp_path.glob(".*"))


@pytest.fixture(scope="module")
def harsh_host(tmp_path_factory):
    return build("harsh_host.cpp", tmp_path_factory.mktemp("host") / "program")


@pytest.mark.parametrize("how", ["cancellation is pending", "standard output is closed"])
@pytest.mark.parametrize("from_start_up", [False, True])
def test_a_harsh_host_is_recorded_and_not_harmed(harsh_host, tmp_path, how, from_start_up):
    variables = {"SCOPELINE_OUTPUT": str(tmp_path / "unseen")} if from_start_up else {}
    run(harsh_host, how, tmp_path / "output", env=variables)
    assert load(tmp_path / "output")["work"].calls == 1


def test_a_limit_on_the_size_of_files_does_not_kill_the_host(harsh_host, tmp_path):
    run(harsh_host, "no file may grow", tmp_path)


@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_under_a_sanitizer(tmp_path, sanitizer):
    flags = [*SANITIZERS[sanitizer], "-g1"]
    # Unoptimised and in two translation units, because the build takes most of the time.
    options = (
        "-DCMAKE_BUILD_TYPE=None",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
    )
    libraries = (
        cmake_build(ROOT, tmp_path, f"-DCMAKE_CXX_FLAGS={' '.join(flags)}", *options) / "csrc"
    )
    linking = f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lscopeline-1", "-ldl"

    def check(name, *arguments):
        program = build(f"{name}.cpp", tmp_path / name, "-DSANITIZED", *flags, *linking, link=False)
        # Older sanitizers cannot place their shadow memory among addresses as random as Linux 6.6's.
        fixed = "setarch", platform.machine(), "-R"
        run(*fixed, program, *arguments, tmp_path, env={"TSAN_OPTIONS": "halt_on_error=1"})

    check("stress", 24, 500)
    if sanitizer == "address":
        check("false_clock", 5, 500)
        check("no_memory", 3)
