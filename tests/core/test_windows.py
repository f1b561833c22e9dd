"""Resets, windows and schedules limit a call's total, and never cut the call itself."""

import asyncio
import sys
import threading
from contextlib import nullcontext

import pytest

from scopeline import Profiler, Schedule, operator, scope
from support.checks import calls, figures, run_python
from support.jobs import table

SPREAD = "calls", "total_ns", "min_ns", "max_ns"


def test_reset_returns_what_it_ends_and_an_open_call_counts_whole_afterwards(clock):
    with Profiler() as profiler, scope("outer"):
        clock.call("inner", 1000)
        ended = profiler.reset()
        clock.call("inner", 7)
        clock.advance(3)
    assert figures(ended, "open", *SPREAD) == {
        "outer": (1, 0, 1000, None, None),
        "outer/inner": (0, 1, 1000, 1000, 1000),
    }
    assert figures(profiler.profile, *SPREAD) == {
        "outer": (1, 10, 1010, 1010),
        "outer/inner": (1, 7, 7, 7),
    }
    assert (ended.wall_ns, profiler.profile.wall_ns) == (1000, 10)
    assert list(profiler.profile.events()["duration_ns"]) == [10, 7]


def test_a_reset_of_a_profiler_at_rest_ends_nothing(clock):
    profiler = Profiler()
    assert profiler.reset().rows() == []
    with profiler:
        clock.call("a")
    assert (profiler.reset().rows(), calls(profiler.profile)) == ([], {"a": 1})


@pytest.mark.parametrize("by_reset", [False, True])
def test_requests_longer_than_the_period_keep_their_latency(clock, by_reset):
    async def request(done):
        with scope("request"):
            await done.wait()

    async def tick(waiting):
        waiting.append((done := asyncio.Event(), asyncio.create_task(request(done))))
        await asyncio.sleep(0)
        clock.advance(250)
        if len(waiting) == 4:
            done, task = waiting.pop(0)
            done.set()
            await task

    async def serve():
        waiting, periods = [], []
        with Profiler() as profiler:
            for _ in range(8):
                with nullcontext() if by_reset else Profiler() as window:
                    await tick(waiting)
                periods.append(profiler.reset() if by_reset else window.profile)
        return periods[3:]

    for period in asyncio.run(serve()):
        assert figures(period, "calls", "open", "total_ns", "mean_ns", "p99_ns") == {
            "request": (1, 3, 4 * 250, 1000, 1000)
        }


def test_a_windows_extremes_are_its_own_and_exact(clock):
    with Profiler() as outer:
        for duration in 1, 10**9:
            clock.call("a", duration)
        with Profiler() as window:
            for duration in 1001, 3003, 5005:
                clock.call("a", duration)
    assert figures(window.profile, *SPREAD) == {"a": (3, 9009, 1001, 5005)}
    assert figures(outer.profile, "min_ns", "max_ns") == {"a": (1, 10**9)}


def test_a_suspended_generator_counts_whole_where_it_ends(clock):
    @scope
    def steps():
        clock.advance(1000)
        yield
        clock.advance(2)

    with Profiler():
        generator = steps()
        next(generator)
        with Profiler() as window:
            clock.advance(50)
            assert window.snapshot()["steps"].open == 1
            list(generator)
    assert figures(window.profile, *SPREAD) == {"steps": (1, 2, 1002, 1002)}


def test_a_schedule_does_not_cut_the_scope_around_step(clock):
    with Profiler(schedule=Schedule(skip=2, every=10)) as profiler:
        for _ in range(50):
            with scope("train_step"):
                clock.advance(10_000)
                profiler.step()
                clock.advance(38)
    assert figures(profiler.profile, *SPREAD) == {"train_step": (5, 5 * 10_038, 10_038, 10_038)}


def test_an_operator_that_spans_a_reset_is_described_where_it_ends(clock):
    @operator
    def slow(size):
        clock.advance(90)
        ended.append(profiler.reset())
        clock.advance(10)

    ended = []
    with Profiler(shapes=True) as profiler:
        slow(1)
    assert table(ended[0], "ops") == []
    assert [(row["calls"], row["max_ns"]) for row in table(profiler.profile, "ops")] == [(1, 100)]


def test_no_call_of_a_busy_thread_falls_between_resets():
    def work():
        for _ in range(200_000):
            with scope("op"):
                pass

    interval, seen, resets = sys.getswitchinterval(), 0, 0
    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=work) for _ in range(2)]
    try:
        with Profiler(events=10) as profiler:
            for thread in threads:
                thread.start()
            while any(thread.is_alive() for thread in threads):
                seen += calls(profiler.reset()).get("op", 0)
                resets += 1
    finally:
        sys.setswitchinterval(interval)
    assert seen + calls(profiler.profile).get("op", 0) == 400_000
    assert resets > 2


def fill_the_tree(clock, prefix):
    for number in range(100_001):
        clock.call(f"{prefix}{number}", 1)


def test_a_reset_frees_names_and_open_calls_go_on(clock):
    async def waiter(done):
        with scope("waiting"):
            await done.wait()

    async def idler(done):
        clock.call("before")
        await done.wait()
        clock.call("after", 2)

    async def main():
        done = asyncio.Event()
        with scope("parent"):
            tasks = [asyncio.create_task(task(done)) for task in (waiter, idler)]
        await asyncio.sleep(0)
        with scope("open"):
            fill_the_tree(clock, "request ")
            assert profiler.reset().dropped["paths"] > 0
            clock.call("eval", 5)
        done.set()
        await asyncio.gather(*tasks)

    with Profiler(events=10) as profiler:
        asyncio.run(main())
    assert figures(profiler.profile, "open", *SPREAD) == {
        "open": (0, 1, 5, 100_006, 100_006),
        "open/eval": (0, 1, 5, 5, 5),
        "parent/waiting": (0, 1, 5, 100_006, 100_006),
        "parent/after": (0, 1, 2, 2, 2),
    }
    assert len(profiler.profile.rows(threads=True)) == 4
    assert not profiler.profile.dropped


def test_a_window_has_rows_of_its_own_inside_a_full_recording(clock):
    with Profiler(events=0) as outer, scope("job"):
        fill_the_tree(clock, "a")
        with Profiler() as window:
            clock.call("eval", 5)
        clock.call("a7", 1)
    assert figures(window.profile) == {"job": (0, 5), "job/eval": (1, 5)}
    assert (outer.profile["job/a7"].calls, outer.profile["job"].total_ns) == (2, 100_007)
    assert sum(calls(outer.profile).values()) == 100_004


def test_memory_stays_flat_over_resets_with_ever_new_names():
    run_python("""
        import os
        from scopeline import Profiler, scope

        def resident_after(first, last):
            for number in range(first, last):
                with scope(f"request {number}"):
                    pass
                if number % 1000 == 999:
                    assert not profiler.reset().dropped
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        with Profiler() as profiler:
            early, late = resident_after(0, 190_000), resident_after(190_000, 590_000)
        assert late - early < 50_000_000, (early, late)  # these names would take 170 MB
    """)
