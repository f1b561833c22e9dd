import io
import sys
import threading

import pytest

from scopeline import Profiler, perf_guard, scope
from scopeline._io.saving import write
from support.checks import calls, figures, in_thread


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def run_together(count, work, meanwhile=lambda: None):
    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        meanwhile()


def test_threads_start_at_the_root_and_are_numbered_by_first_use(clock):
    with Profiler() as profiler, scope("main"):
        in_thread(clock.call, "work", 1, name="loader")
        in_thread(clock.call, "work", 2)
    profile = profiler.profile
    assert figures(profile, "calls", "total_ns", "thread")["work"] == (2, 3, None)
    apart = [(row.thread, row.path, row.total_ns) for row in profile.rows(threads=True)]
    assert apart == [(0, "main", 3), (1, "work", 1), (2, "work", 2)]
    assert "thread 1: loader" in profile.report(threads=True)


def test_a_thread_that_ends_counts_in_every_window_that_saw_it(clock):
    window = Profiler()

    def work():
        clock.call("work", 1)
        window.start()
        clock.call("work", 2)

    with Profiler() as outer:
        in_thread(work)
        assert figures(window.stop()) == {"work": (1, 2)}
        assert figures(outer.snapshot()) == {"work": (2, 3)}
        outer.reset()
    assert outer.profile.rows() == []


def test_a_thread_that_ends_inside_a_scope(clock):
    with Profiler() as profiler:
        in_thread(lambda: (scope("leaked").__enter__(), clock.advance(4)))
        clock.advance(100)
    assert figures(profiler.profile, "calls", "open", "total_ns") == {"leaked": (1, 0, 4)}
    assert profiler.profile.dropped == {"cut_short": 1}


def test_counts_are_exact_while_snapshots_are_taken(frequent_switches):
    def work():
        for _ in range(20_000):
            with scope("outer"), scope("inner"):
                pass

    seen = []
    with Profiler(events=16) as profiler:
        run_together(16, work, lambda: seen.append(calls(profiler.snapshot()).get("outer", 0)))
    assert calls(profiler.profile) == {"outer": 320_000, "outer/inner": 320_000}
    assert seen == sorted(seen)


@pytest.mark.parametrize("action", ["snapshot", "stop", "write"])
def test_other_threads_run_while_many_events_are_copied_or_written(action):
    def beat():
        while not done.wait(0.001):
            with scope("beat"):
                beats.append(None)

    def beats_meanwhile():
        with Profiler(events=300_000) as profiler:
            for _ in range(300_000):
                with scope("a"):
                    pass
            data = profiler.snapshot()._data
            before = len(beats)
            write(data, io.BytesIO()) if action == "write" else getattr(profiler, action)()
            return len(beats) - before

    beats, done, interval = [], threading.Event(), sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only when the GIL is given up
    thread = threading.Thread(target=beat)
    thread.start()
    try:
        assert any(beats_meanwhile() for _ in range(20))
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)


def test_guards_that_race_to_start_a_recording(frequent_switches, capsys):
    def work():
        for _ in range(300):
            with perf_guard("request") as perf, scope("parse"):
                handles.add(perf)

    handles = set()
    run_together(4, work)
    assert capsys.readouterr().err.count("request Time line:") >= 1
    paths = {path for perf in handles for path in perf.profile}
    assert {"request", "request/parse"} <= paths <= {"request", "request/parse", "parse"}


def test_a_scope_in_a_finaliser_while_its_thread_is_torn_down(clock):
    class Resource:
        def __del__(self):
            clock.call("cleanup", 1)

    local = threading.local()

    def work():
        clock.call("work", 2)
        local.resource = Resource()

    with Profiler() as profiler:
        in_thread(work)
    assert calls(profiler.profile) == {"work": 1, "cleanup": 1}
