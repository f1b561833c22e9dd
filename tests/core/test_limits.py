import contextlib
import sys
import tracemalloc
from itertools import repeat

import pytest

from scopeline import Profiler, load, perf_guard, scope
from support.checks import calls, figures, in_thread, run_python
from support.clock import ManualClock
from support.controls import advance_clock


def test_paths_past_the_limit_go_to_a_visible_row(clock):
    with perf_guard("info") as perf:
        for number in range(100_499):
            clock.call(f"name{number}", 1)
        with scope("late"):
            clock.call("inside", 5)
        clock.call("name7", 1)
    profile = perf.profile
    assert (profile["info/name7"].calls, profile["info/name99998"].calls) == (2, 1)
    other = profile["info/(other)"]
    assert (other.calls, other.total_ns, other.self_ns) == (502, 505, 505)
    assert profile["info"].self_ns == 0
    assert profile.dropped["paths"] == 502
    assert "info/(other)" in profile.report()
    assert "502 calls went to (other)" in profile.report()

    with Profiler() as later:
        clock.call("a new name")
    assert calls(later.profile) == {"a new name": 1}


def nest(clock, depth):
    with contextlib.ExitStack() as stack:
        for level in range(depth):
            stack.enter_context(scope("ab"[level % 2]))
            clock.advance(1)


def test_nesting_past_the_limit(clock):
    with Profiler() as profiler:
        nest(clock, 600)
        clock.call("after", 1)
    rows = profiler.profile.rows()
    assert len(rows) == 514
    assert (rows[512].name, rows[512].calls, rows[512].total_ns) == ("(other)", 88, 88)
    assert sum(row.self_ns for row in rows) == profiler.profile.wall_ns == 601
    assert profiler.profile.dropped == {"depth": 88}
    assert profiler.profile["after"].calls == 1


def test_recursion_until_python_refuses(clock):
    @scope("again")
    def again():
        nonlocal depth
        clock.advance(1)
        depth += 1
        again()

    depth, limit = 0, sys.getrecursionlimit()
    sys.setrecursionlimit(3000)
    try:
        with Profiler() as profiler:
            with pytest.raises(RecursionError):
                again()
            clock.call("after", 1)
    finally:
        sys.setrecursionlimit(limit)
    profile = profiler.profile
    # The last call may have been entered with no room left for its body.
    entered = sum(calls(profile).values()) - profile["after"].calls
    assert entered - depth in (0, 1)
    assert profile.dropped == {"depth": entered - 512}
    assert sum(row.self_ns for row in profile.rows()) == profile.wall_ns == depth + 1
    assert not any(row.open for row in profile.rows())


def test_entries_that_never_end_cannot_swallow_the_guard(clock, capsys):
    with perf_guard("info") as perf:
        for _ in range(70_000):
            scope("leaked").__enter__()
    profile = perf.profile
    assert sum(calls(profile).values()) + profile.dropped["untimed"] == 70_001
    assert "info Time line:" in capsys.readouterr().err


def test_names_past_the_limit_on_their_bytes(clock):
    with Profiler() as profiler:
        for letter in "abc":
            clock.call(letter * 6_000_000, 1)
    assert [row.name[:7] for row in profiler.profile.rows()] == ["aaaaaaa", "bbbbbbb", "(other)"]


def test_finished_threads_past_the_limit_are_merged(clock):
    def work(prefix):
        for number in range(80_000):
            clock.call(f"{prefix}{number}", 1)

    def late():
        with scope("late"):
            clock.call("inside", 2)

    with Profiler(events=0) as profiler:
        in_thread(work, "a")
        in_thread(work, "b")
        for _ in range(3):
            in_thread(late)
    profile = profiler.profile
    assert figures(profile, match="(other)") == {"(other)": (10_006, 10_006)}
    assert sum(calls(profile).values()) == 160_006
    assert profile.dropped == {"paths": 10_006, "threads": 3}
    assert "thread 2: (other threads)" in profile.report(threads=True)


def test_memory_stays_flat_and_nothing_is_left_behind():
    run_python("""
        import os, sys
        from scopeline import Profiler, scope

        def run(count):
            for _ in range(count):
                with scope("a"):
                    pass

        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        with Profiler() as profiler:
            run(200_000)
            before = resident()
            run(3_000_000)
            assert resident() - before < 1_000_000
        assert profiler.profile["a"].calls == 3_200_000

        def recordings(count):
            for _ in range(count):
                with Profiler():
                    run(100)

        recordings(100)
        before = resident()
        recordings(5000)
        assert resident() - before < 1_000_000
        assert sys.getprofile() is sys.gettrace() is None
        assert len(os.listdir("/proc/self/task")) == 1
    """)


def test_a_long_recording_that_raises_is_reported_and_saved_in_bounded_memory(tmp_path):
    result = run_python(f"""
        from scopeline import perf_guard, scope

        def fail(count):
            error = ValueError("the program's own")
            try:
                with perf_guard("info") as perf:
                    for _ in range(count):
                        with scope("a"):
                            pass
                    raise error
            except ValueError as caught:
                assert caught is error and caught.__context__ is None
            perf.profile.save({str(tmp_path / "saved.json")!r})
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

        short, long = max(fail(100_000) for _ in range(3)), fail(3_000_000)
        assert long - short < 10_000, (short, long)  # in kilobytes; all events would take 70,000
    """)
    saved = load(tmp_path / "saved.json")
    assert len(saved.events()) + saved.dropped["events"] == 3_000_001
    assert f"{saved['info/a'].calls:,}" in result.stderr


def test_a_scope_that_is_off_reads_no_clock_and_allocates_nothing():
    def idle(turns):
        for _ in turns:
            with scope("a"):
                pass

    idle(range(100))
    turns = repeat(None, 100_000)
    tracemalloc.start()
    idle(turns)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak == 0

    with ManualClock(step=1):
        before = advance_clock(0)
        idle(range(1000))
        assert advance_clock(0) == before
