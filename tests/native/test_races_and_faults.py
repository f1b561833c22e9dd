"""The wheel's runtime under races and faults. test_sanitizers.py runs the same programs."""

import pytest

from scopeline import load
from support.checks import calls
from support.native import build, run


def test_counts_are_exact_whatever_other_threads_do(tmp_path):
    run(build("stress.cpp", tmp_path / "stress", "-O2"), 24, 10_000, tmp_path / "output")


def test_no_snapshot_is_torn_and_the_clock_may_jump(tmp_path):
    run(build("false_clock.cpp", tmp_path / "program", "-O2", "-ldl"), 100, 20_000, tmp_path)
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


def test_a_path_that_first_runs_just_after_a_reset_is_not_in_what_that_ended(tmp_path):
    assert run(build("quick_resets.cpp", tmp_path / "program", "-O2")).stderr == ""
