"""SCOPELINE_OUTPUT records a program that does not know it."""

import os
import re
import shutil

import pytest

import scopeline
from support.checks import calls, run_python
from support.jobs import table
from support.native import build, printed_calls, run

GUARDS = """
    import asyncio, threading
    from scopeline import Profiler, perf_guard, scope

    def wait():
        with scope("elsewhere"):
            started.set()
            done.wait()

    async def request():
        with scope("request"):
            await asyncio.sleep(0)
            with perf_guard("in a task") as perf:
                pass
        print(list(perf.profile))

    async def serve():
        await asyncio.gather(request(), request())

    started, done = threading.Event(), threading.Event()
    threading.Thread(target=wait).start()
    started.wait()
    for _ in range(3):
        with scope("outer"), perf_guard("guard") as perf, perf_guard("inner"):
            with Profiler() as window, scope("work"):
                pass
        print(list(perf.profile), perf.profile["guard"].percent, list(window.profile))
        print(len(perf.profile.events()), perf.profile.warnings, len(perf.profile._data.threads))
    with scope("outer"), Profiler() as profiler, scope("work"):
        profiler.reset()
    print(list(profiler.profile))
    asyncio.run(serve())
    done.set()
"""


def test_guards_and_profilers_do_not_notice(tmp_path):
    plain, recorded = (
        run_python(GUARDS, env={"SCOPELINE_OUTPUT": str(path)}) for path in ("", tmp_path)
    )
    assert recorded.stdout == plain.stdout
    labels = re.compile(r"^(\S.*?) +([\d+]+) +\d|(^.* Time line)", re.M)
    assert labels.findall(recorded.stderr) == labels.findall(plain.stderr) != []
    profile = scopeline.load(tmp_path)
    assert (profile["outer/guard/inner/work"].calls, profile["elsewhere"].calls) == (3, 1)
    assert profile.warnings == ()


@pytest.mark.parametrize(
    ("source", "env"),
    [
        ("import scopeline", {}),
        ("import scopeline\nwith scopeline.scope('a'): 0", {"SCOPELINE": "0"}),
    ],
)
def test_a_process_that_records_nothing_leaves_nothing(tmp_path, source, env):
    run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path / "out"), **env})
    assert os.listdir(tmp_path) == []


def test_the_reason_for_no_gpu_time_outlasts_the_exit(tmp_path):
    settings = {"SCOPELINE_OUTPUT": str(tmp_path), "SCOPELINE_DEVICE": "cuda"}
    run_python("import scopeline\nwith scopeline.scope('a'): pass", env=settings)
    (warning,) = scopeline.load(tmp_path).warnings
    assert "no CUDA driver" in warning


def test_a_folder_that_cannot_be_made_only_warns():
    source = "import scopeline\nwith scopeline.scope('a'): print('ran')"
    result = run_python(source, env={"SCOPELINE_OUTPUT": f"{__file__}/out"})
    assert result.stdout == "ran\n"
    (line,) = result.stderr.splitlines()
    assert "Not a directory" in line


def test_a_cpp_program_that_forks(tmp_path):
    program = build("long_run.cpp", tmp_path / "program")
    printed = run(program, env={"SCOPELINE_OUTPUT": "unedited"}, cwd=tmp_path).stderr
    assert printed_calls(printed) == {"guard": 1, "guard/inner": 1}
    assert calls(scopeline.load(tmp_path / "unedited")) == {
        **dict.fromkeys(["constructor", "outer", "outer/guard", "outer/guard/inner", "child"], 1),
        "destructor": 2,
    }


def test_a_cpp_program_with_steps(tmp_path):
    run(build("long_run.cpp", tmp_path / "program"), tmp_path / "steps")
    (steps,) = table(scopeline.load(tmp_path / "steps"), "steps", "steps")
    assert (steps["steps"], steps["skipped"], steps["samples"]) == (4, 6, 12)


def test_a_program_can_still_choose_its_time_zone(guest, tmp_path):
    run(guest, "time zone", env={"SCOPELINE_OUTPUT": str(tmp_path)})
    assert calls(scopeline.load(tmp_path)) == {"first": 1}


def test_the_interval_is_read_in_a_locale_with_a_decimal_comma(tmp_path):
    if not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales/de_DE")):
        pytest.skip("no locale can be made")
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma")
    source = """
        import locale
        locale.setlocale(locale.LC_NUMERIC, "comma")
        import scopeline
        with scopeline.scope("a"):
            pass
    """
    settings = {"LOCPATH": str(tmp_path), "SCOPELINE_INTERVAL": "0.25"}
    assert run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path), **settings}).stderr == ""
    assert scopeline.load(tmp_path)._data.processes()[0].interval_ns == 250_000_000


def test_bad_settings_are_named_and_the_rest_is_recorded(tmp_path):
    settings = {"SCOPELINE_INTERVAL": "5s", "SCOPELINE_DEVICE": "tpu", "SCOPELINE_SHAPES": "y"}
    source = "import scopeline\nwith scopeline.scope('a'): pass"
    errors = run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path), **settings}).stderr
    assert all(f"{name} is ignored" in errors for name in settings)
    assert calls(scopeline.load(tmp_path)) == {"a": 1}


def test_switched_off_a_long_run_touches_nothing(tmp_path):
    source = f"""
        from scopeline import Profiler, Schedule
        with Profiler(output={str(tmp_path / "out")!r}, schedule=Schedule(skip=1)) as profiler:
            profiler.step(3)
        assert "no steps" in profiler.profile.report("steps")
    """
    run_python(source, env={"SCOPELINE": "0"})
    assert os.listdir(tmp_path) == []


def test_operators_keep_their_paths_under_a_schedule_and_an_unseen_recording(tmp_path):
    source = """
        import numpy as np
        from scopeline import Profiler, Schedule, operator, scope

        @operator
        def double(array):
            return 2 * array

        schedule = Schedule(skip=1, every=2)
        with scope("outer"), Profiler(shapes=True, memory=True, schedule=schedule) as profiler:
            for size in range(1, 6):
                double(np.zeros(size, np.uint8))
                profiler.step()
        print(list(profiler.profile), profiler.profile["double"].calls)
        for key, sizes in profiler.profile.memory_stats().items():
            print(key, sizes["real_memory_size"])
    """
    plain, recorded = (
        run_python(source, env={"SCOPELINE_OUTPUT": str(path)}).stdout for path in ("", tmp_path)
    )
    assert recorded == plain
    assert plain.startswith("['double'] 2\n")
    assert plain.endswith("[4]\n")


def test_the_folder_gets_the_steps_of_the_programs_profilers(tmp_path):
    source = """
        import threading
        from scopeline import Profiler, scope

        def call(name):
            with scope(name):
                pass

        def in_thread(name):
            thread = threading.Thread(target=call, args=[name])
            thread.start()
            thread.join()

        for _ in range(2):
            call("before")
            with Profiler() as profiler, Profiler() as second:
                for number in range(4):
                    call("work" if number else "first")
                    in_thread("loader")
                    profiler.step(2)
                    second.step(100)
        call("after")
    """
    run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path)})
    profile = scopeline.load(tmp_path)
    (steps,) = table(profile, "steps", "steps")
    assert (steps["steps"], steps["samples"], steps["first_step"]) == (6, 12, 1)
    totals = {row["path"]: row["total_ns"] for row in table(profile, "steps", "scope")}
    assert totals.keys() == {"work", "loader"}
    assert totals["work"] == profile["work"].total_ns
    assert 0 < totals["loader"] < profile["loader"].total_ns
