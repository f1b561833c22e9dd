"""However a process ends, its file has its calls, and its own files have nothing of ours."""

import os
import signal
import subprocess
import sys

import pytest

import scopeline
from support.checks import calls, run_python
from support.jobs import running
from support.native import run

WORK = """
    import os, signal, sys
    from scopeline import Profiler, perf_guard, scope

    def work(name="work"):
        for _ in range(1000):
            with scope(name):
                pass
"""
RARELY = {"SCOPELINE_INTERVAL": "1000"}


@pytest.mark.parametrize(
    "leave",
    ["os.execlp('true', 'true')", "os.execve('/bin/true', ['true'], {})", "os._exit(0)"],
)
def test_leaving_with_no_exit_handler(tmp_path, leave):
    run_python(f"""{WORK}
    Profiler(output={str(tmp_path)!r}, interval=1000).start()
    work()
    {leave}
    """)
    profile = scopeline.load(tmp_path)
    assert (calls(profile), profile.warnings) == ({"work": 1000}, ())


def test_a_recording_goes_on_after_an_exec_that_fails(tmp_path):
    source = f"""{WORK}
    import scopeline
    Profiler(output={str(tmp_path)!r}, interval=1000).start()
    work()
    try:
        os.execv("/dev/null", ["null"])
    except PermissionError:
        assert scopeline.load({str(tmp_path)!r}).dropped["incomplete"] == 1
        work()
    """
    run_python(source)
    assert calls(scopeline.load(tmp_path)) == {"work": 2000}


@pytest.mark.parametrize("in_child", [False, True])
def test_both_sides_of_an_exec_are_one_run(tmp_path, script, in_child):
    program = script(f"""{WORK}
    if sys.argv[1:]:
        sys.exit(work("after"))
    if {in_child} and os.fork():
        sys.exit(os.wait()[1])
    work("before")
    os.execv(sys.executable, [sys.executable, __file__, "again"])
    """)
    run(sys.executable, program, env={"SCOPELINE_OUTPUT": str(tmp_path / "out"), **RARELY})
    profile = scopeline.load(tmp_path / "out")
    assert (calls(profile), profile.warnings) == ({"before": 1000, "after": 1000}, ())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_handler_that_sends_its_signal_again(tmp_path, number):
    source = f"""{WORK}
    def die(number, _):
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        print("survived")

    signal.signal({number}, die)
    Profiler(output={str(tmp_path)!r}, interval=1000).start()
    work()
    signal.raise_signal({number})
    """
    assert run_python(source, returncode=-number).stdout == ""
    assert calls(scopeline.load(tmp_path)) == {"work": 1000}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGUSR2])
def test_a_cpp_program_dies_of_its_signal_and_loses_nothing(guest, tmp_path, number):
    settings = {"SCOPELINE_OUTPUT": tmp_path, **RARELY}

    def by_default():  # a shell ignores some for what it starts in the background
        signal.signal(number, signal.SIG_DFL)

    with running(guest, "waits", python=False, env=settings, preexec_fn=by_default) as job:
        job.send_signal(number)
        assert job.wait(60) == -number
    assert calls(scopeline.load(tmp_path)) == {"first": 1}


@pytest.mark.parametrize("amid", ["scopes", "allocations", "steps"])
@pytest.mark.parametrize("has_output", [False, True])
def test_exit_in_a_signal_handler_ends_the_program(guest, tmp_path, amid, has_output):
    folders = [tmp_path / str(number) for number in range(24)]  # the signal lands where it may
    jobs = [
        subprocess.Popen([guest, amid], env={"SCOPELINE_OUTPUT": one if has_output else ""})
        for one in folders
    ]
    try:
        assert {job.wait(60) for job in jobs} == {7}
    finally:
        for job in jobs:
            job.kill()
    if not has_output:
        return
    profiles = list(map(scopeline.load, folders))
    assert all(profile.dropped["incomplete"] == 1 for profile in profiles)
    # There is no last write while the interrupted thread holds the lock that it needs.
    assert amid == "steps" or any(calls(profile).get("first") for profile in profiles)


def test_a_handler_that_interrupts_nothing_of_ours_gets_its_profile(guest):
    run(guest, "reports in a handler")


@pytest.mark.parametrize("closed", ["from the start", "by the program"])
def test_a_file_that_takes_the_place_of_standard_error_stays_the_programs(tmp_path, script, closed):
    program = script(f"""{WORK}
    if sys.stderr:
        os.close(2)
    with open(sys.argv[1], "w") as data:
        assert data.fileno() == 2
        with Profiler(output=sys.argv[2], interval=0.002) as profiler:
            while not profiler.profile.warnings:
                os.system(f"rm -rf '{{sys.argv[2]}}'; ln -sT /dev/null '{{sys.argv[2]}}'")
        with perf_guard("info"):
            work()
    """)
    close = (lambda: os.close(2)) if closed == "from the start" else None
    run(sys.executable, program, tmp_path / "data", tmp_path / "out", preexec_fn=close)
    assert (tmp_path / "data").read_text() == ""


def test_a_cpp_guard_prints_where_its_program_has_a_standard_error(guest, tmp_path):
    run(guest, "opens a file", tmp_path / "data", preexec_fn=lambda: os.close(2))
    assert (tmp_path / "data").read_text() == ""
    run(guest, "redirects", tmp_path / "log")
    assert "guard Time line" in (tmp_path / "log").read_text()
