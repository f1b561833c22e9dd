"""What is left of a job that ends badly, and of a folder that is used badly."""

import json
import os
import random
import shutil
import signal
import threading
import time
from datetime import datetime
from pathlib import Path

import pytest

import scopeline
from scopeline import Profiler, scope
from support.checks import calls, figures, run_python
from support.jobs import WORKER_PRELUDE, eventually, load_once, running, table


def record(folder, name):
    with Profiler(output=folder) as profiler, scope(name):
        pass
    return profiler.profile


def as_doubles(text):
    """As a tool that has one kind of number would hold it."""
    return json.loads(text, parse_int=float)


def test_a_stop_leaves_the_whole_profile_and_no_thread(tmp_path):
    descriptors, environment = os.listdir("/proc/self/fd"), dict(os.environ)
    with Profiler(output=tmp_path / "new/folder", interval=0.002) as profiler:
        for _ in range(3000):
            with scope("work"):
                pass
        load_once(tmp_path / "new/folder", lambda so_far: so_far["work"].calls == 3000)
        assert len(scopeline.load(tmp_path / "new/folder").events()) == 1000
    saved = scopeline.load(tmp_path / "new/folder")
    assert figures(saved) == figures(profiler.profile)
    assert (len(saved.events()), saved.warnings, dict(saved.dropped)) == (3000, (), {})
    assert len(os.listdir(tmp_path / "new/folder")) == 1
    assert (os.listdir("/proc/self/fd"), dict(os.environ)) == (descriptors, environment)
    names = Path("/proc/self/task").glob
    eventually(lambda: all("scopeline-out" not in file.read_text() for file in names("*/comm")))


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_a_hang_with_the_gil_held_shows_what_was_open(tmp_path, script, ending):
    program = script("""
        import ctypes, os, sys
        profiler = Profiler(output=sys.argv[1], interval=0.01, events=0).start()
        with scope("done"):
            pass
        with scope("train"), scope("all_reduce"):
            print(flush=True)
            ctypes.PyDLL(None).getchar()
            os._exit(3)
    """)
    with running(program, tmp_path / "out") as job:
        load_once(tmp_path / "out", lambda so_far: so_far["train/all_reduce"].total_ns > 5e7)
        job.kill() if ending == "kill" else job.stdin.close()
        assert job.wait() == (-signal.SIGKILL if ending == "kill" else 3)
    profile = scopeline.load(tmp_path / "out")
    assert figures(profile, "calls", "open") == {
        "done": (1, 0),
        "train": (0, 1),
        "train/all_reduce": (0, 1),
    }
    assert profile.dropped == {"incomplete": 1}
    (warning,) = profile.warnings
    assert f"incomplete: pid {job.pid} had not stopped" in warning
    assert "Open then: train/all_reduce for " in warning
    outer, inner = table(profile, "open")
    assert (outer["innermost"], inner["innermost"], inner["pid"]) == (False, True, job.pid)
    assert 5e7 < inner["open_ns"] <= outer["open_ns"]
    assert "MainThread: train/all_reduce" in profile.report("open")


def test_kills_at_random_moments_leave_folders_that_load(tmp_path, script):
    program = script("""
        import sys
        with Profiler(output=sys.argv[1], interval=0.001) as profiler, scope("job"):
            print(flush=True)
            while True:
                for number in range(300):
                    with scope(f"op {number}"):
                        pass
                profiler.step()
    """)
    delays = random.Random(0)
    for attempt in range(12):
        with running(program, tmp_path / str(attempt)):
            time.sleep(delays.uniform(0, 0.04))
        profile = scopeline.load(tmp_path / str(attempt))
        assert len(profile.warnings) == profile.dropped["incomplete"] == 1


@pytest.mark.parametrize("handles_it", [False, True])
def test_sigterm_loses_nothing_and_keeps_its_meaning(tmp_path, script, handles_it):
    program = script(f"""
        import signal, sys, time
        with Profiler(output=sys.argv[1], interval=1000), scope("waiting"):
            if {handles_it}:
                signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
            with scope("done"):
                pass
            print(flush=True)
            while True:
                time.sleep(0.01)
    """)
    with running(program, tmp_path / "out") as job:
        job.terminate()
        if not handles_it:
            job.terminate()  # as when a launcher passes on what its group was sent
        assert job.wait(60) == (7 if handles_it else -signal.SIGTERM)
    profile = scopeline.load(tmp_path / "out")
    assert profile["waiting/done"].calls == 1
    assert profile.dropped["incomplete"] == profile["waiting"].open == (not handles_it)


def test_a_profiler_that_nobody_keeps_records_until_the_end(tmp_path):
    run_python(f"""
        import atexit, gc
        from scopeline import Profiler, scope
        Profiler(output={str(tmp_path)!r}).start()
        gc.collect()
        atexit.register(work := scope("work")(lambda: 0))
        work()
    """)
    profile = scopeline.load(tmp_path)
    assert (calls(profile), profile.warnings) == ({"work": 2}, ())


def test_a_full_disk_warns_once_and_keeps_the_last_good_file(tmp_path):
    result = run_python(f"""
        import resource, signal, time, scopeline
        from scopeline import Profiler, scope
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        with Profiler(output={str(tmp_path)!r}, interval=0.002) as profiler:
            with scope("before"):
                pass
            while "before" not in scopeline.load({str(tmp_path)!r}):
                time.sleep(0.002)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            while not profiler.profile.warnings:
                time.sleep(0.002)
            with scope("after"):
                time.sleep(0.02)
        assert list(profiler.profile) == ["after", "before"]
    """)
    (line,) = result.stderr.splitlines()
    assert f"could not be written to {tmp_path}: File too large" in line
    assert calls(scopeline.load(tmp_path)) == {"before": 1}
    assert len(os.listdir(tmp_path)) == 1


def test_a_removed_folder_is_made_again(tmp_path, capfd):
    folder = tmp_path / "deep/out"
    with Profiler(output=folder, interval=0.002) as profiler, scope("work"):
        shutil.rmtree(folder.parent.rename(tmp_path / "moved"), ignore_errors=True)
        load_once(folder, lambda so_far: so_far["work"].open)
    assert (capfd.readouterr().err, profiler.profile.warnings) == ("", ())
    assert calls(scopeline.load(folder)) == {"work": 1}


def test_whole_numbers_may_gain_a_point_but_no_fraction(tmp_path):
    profile = record(tmp_path, "work")
    (file,) = tmp_path.iterdir()
    saved = as_doubles(file.read_text())
    file.write_text(json.dumps(saved))
    assert "e+18" in file.read_text()
    again = scopeline.load(file)
    assert (again.rows(), again.warnings) == (profile.rows(), ())
    for wrong in 1.5, -1.0, 2.0**32:
        saved["scopeline"]["processes"][0]["pid"] = wrong
        file.write_text(json.dumps(saved))
        with pytest.raises(ValueError, match='invalid, at "pid"'):
            scopeline.load(file)


def test_a_file_is_named_after_its_start_in_utc(tmp_path):
    start = record(tmp_path, "work")._data.processes()[0].unix_start_ns / 1e9
    (name,) = os.listdir(tmp_path)
    assert abs(datetime.fromisoformat(name[:16]).timestamp() - start) < 2


def test_full_rate_on_two_threads_is_exact_and_flat_on_disk(tmp_path):
    done, made = threading.Event(), []

    def work():
        count = 0
        while not done.is_set():
            for _ in range(500):
                with scope("outer"), scope("inner"):
                    pass
            count += 500
            profiler.step()
        made.append(count)

    threads = [threading.Thread(target=work) for _ in range(2)]
    with Profiler(output=tmp_path, interval=0.005) as profiler:
        for thread in threads:
            thread.start()
        for least in range(100_000, 600_000, 100_000):
            so_far = load_once(tmp_path, lambda one, least=least: one["outer"].calls > least)
            assert len(so_far.events()) <= 2 * (1000 + 2) + 5 * 1000
        done.set()
        for thread in threads:
            thread.join()
    assert calls(scopeline.load(tmp_path)) == {"outer": sum(made), "outer/inner": sum(made)}


def test_a_process_that_loads_its_own_folder_gets_all_its_calls(tmp_path):
    printed = run_python(f"""{WORKER_PRELUDE}
    from scopeline import Profiler, load, scope
    Profiler(output={str(tmp_path)!r}, interval=1000).start()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(work, range(100))
        work()
        print(counts(load({str(tmp_path)!r})))
    """).stdout
    assert printed == "{'item': 101}\n"


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("use_up_descriptors()", "{'item': 2} {}"),
        ("setrlimit(RLIMIT_FSIZE, (100, -1)); child()", "{'item': 2} {'unsaved_children': 1}"),
    ],
)
def test_a_child_is_merged_or_reported_when_the_system_refuses(tmp_path, limit, expected):
    printed = run_python(f"""{WORKER_PRELUDE}
    from contextlib import suppress
    from resource import RLIMIT_FSIZE, RLIMIT_NOFILE, setrlimit
    from scopeline import Profiler, scope
    held = []

    def use_up_descriptors():
        setrlimit(RLIMIT_NOFILE, (64, 64))
        with suppress(OSError):
            while True:
                held.append(open(os.devnull))

    def child():
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()

    with Profiler(output={str(tmp_path)!r}) as profiler:
        work()
        child()
        {limit}
    held.clear()
    print(counts(profiler.profile), dict(profiler.profile.dropped))
    """).stdout
    assert printed.strip() == expected
