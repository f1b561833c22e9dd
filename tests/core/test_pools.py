import asyncio
import contextvars
import traceback
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from scopeline import Profiler, count, perf_guard, scope
from support.checks import calls, figures, in_thread, run_python


@pytest.fixture
def pools():
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield first, second


def run_in(pool, *call):
    return pool.submit(*call).result()


async def in_a_copied_context(function, *arguments):
    in_thread(contextvars.copy_context().run, function, *arguments)


async def in_the_executor(function, *arguments):
    await asyncio.get_running_loop().run_in_executor(None, function, *arguments)


@pytest.mark.parametrize(
    "hand_over", [asyncio.to_thread, in_the_executor, in_a_copied_context, anyio.to_thread.run_sync]
)
def test_work_nests_under_the_scope_that_handed_it_over(clock, hand_over):
    async def main():
        for name in "a", "b", "a":
            with scope(name):
                await hand_over(clock.call, "work", 5)
        await hand_over(clock.call, "work", 1)

    with Profiler() as profiler:
        asyncio.run(main())
    assert figures(profiler.profile, "calls", "total_ns", "self_ns") == {
        "a": (2, 10, 10),
        "a/work": (2, 10, 10),
        "b": (1, 5, 5),
        "b/work": (1, 5, 5),
        "work": (1, 1, 1),
    }


def test_a_plain_thread_starts_at_the_root(clock):
    async def main():
        with scope("request"):
            in_thread(clock.call, "work")

    with Profiler() as profiler:
        asyncio.run(main())
    assert set(profiler.profile) == {"request", "work"}


def test_work_hands_on_work_runs_a_loop_and_counts(clock, pools):
    @scope("task")
    async def task():
        await asyncio.sleep(0)

    def outer():
        count("tokens", 2)
        run_in(pools[1], clock.call, "passed on")
        asyncio.run(task())
        with scope("work"):
            run_in(pools[1], clock.call, "inner")

    with Profiler() as profiler, scope("request"):
        run_in(pools[0], outer)
    below = "passed on", "task", "work", "work/inner"
    assert calls(profiler.profile) == {"request": 1} | {f"request/{path}": 1 for path in below}
    assert profiler.profile["request"].counts == {"tokens": 2}


def test_a_worker_has_its_own_untracked_time(clock, pools):
    with Profiler() as profiler, scope("request"):
        run_in(pools[0], clock.call, "work", 30)
        clock.advance(70)
    assert "70.0%" in profiler.profile.report(threads=True).split("request/work")[1]


def test_the_work_sees_no_difference(pools):
    variable = contextvars.ContextVar("variable", default="unset")

    def fail():
        raise KeyError

    def frames():
        error = pools[0].submit(fail).exception()
        return [frame.name for frame in traceback.extract_tb(error.__traceback__)]

    without = frames()
    variable.set("set")  # now that the thread has started, which may copy it
    with Profiler(), scope("request"):
        assert run_in(pools[0], variable.get) == "unset"
        assert pools[0].submit(dict, fn=1, parent=2).result() == {"fn": 1, "parent": 2}
        assert frames() == without


def generate(clock, tokens=3):
    with scope("generate"):
        for _ in range(tokens):
            yield clock.call("token", 10)


def test_a_generator_takes_its_scope_from_thread_to_thread(clock, pools):
    first, second = pools
    with Profiler() as profiler:
        with scope("stream"):
            tokens = generate(clock)
            run_in(first, next, tokens)
        run_in(first, clock.call, "embed", 100)
        run_in(second, next, tokens)
        run_in(second, clock.call, "embed", 100)
        run_in(first, list, tokens)
        run_in(first, clock.call, "embed", 100)
    assert figures(profiler.profile, "calls", "open", "total_ns", "self_ns", "max_ns") == {
        "stream": (1, 0, 10, 10, 10),
        "stream/generate": (1, 0, 230, 200, 230),
        "stream/generate/token": (3, 0, 30, 30, 10),
        "embed": (3, 0, 300, 300, 100),
    }
    assert not profiler.profile.dropped


def test_an_abandoned_generator_ends_where_it_is_closed(clock, pools):
    def stream():
        with scope("stream"):
            yield from generate(clock)

    with Profiler() as profiler:
        tokens = stream()
        run_in(pools[0], next, tokens)
        with scope("unrelated"):
            clock.advance(5)
            tokens.close()
            clock.call("next", 1)
    assert figures(profiler.profile, "calls", "open", "total_ns", "self_ns") == {
        "stream": (1, 0, 15, 0),
        "stream/generate": (1, 0, 15, 5),
        "stream/generate/token": (1, 0, 10, 10),
        "unrelated": (1, 0, 6, 5),
        "unrelated/next": (1, 0, 1, 1),
    }


def test_a_reset_between_two_steps_cuts_no_call(clock, pools):
    with Profiler() as profiler:
        tokens = generate(clock, 2)
        run_in(pools[0], next, tokens)
        clock.advance(100)
        profiler.reset()
        clock.advance(1)
        run_in(pools[1], list, tokens)
    assert figures(profiler.profile, "total_ns", "max_ns")["generate"] == (11, 121)


def test_too_many_waiting_generators_are_cut_short(clock, pools):
    with Profiler() as profiler:
        waiting = [generate(clock, 1) for _ in range(4100)]
        for step in next, list:
            for tokens in waiting:
                run_in(pools[0], step, tokens)
    assert calls(profiler.profile) == {"generate": 4100, "generate/token": 4100}
    assert profiler.profile.dropped == {"cut_short": 4}


def test_a_guard_in_a_generator_prints_where_that_ends(clock, pools, capsys):
    def guarded():
        with perf_guard("stream") as perf:
            yield perf
            clock.call("token", 1)

    tokens = guarded()
    perf = run_in(pools[0], next, tokens)
    run_in(pools[1], list, tokens)
    assert perf.profile["stream"].calls == 1
    assert capsys.readouterr().err.count("Time line") == 1


def test_a_window_leaves_out_a_parent_that_was_open_before_it(tmp_path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from scopeline import Profiler, scope
        with ThreadPoolExecutor() as pool, scope("earlier"), Profiler() as own, scope("request"):
            pool.submit(scope("work")(lambda: 0)).result()
        print(*own.profile)
    """
    for env in {}, {"SCOPELINE_OUTPUT": str(tmp_path)}:
        assert run_python(source, env=env).stdout == "request request/work\n"
