import asyncio
import contextvars
import pickle
import weakref

import pytest

from scopeline import Profiler, perf_guard, scope
from support.checks import calls, figures, in_thread


async def pause_in(name, turns=1):
    with scope(name):
        for _ in range(turns):
            await asyncio.sleep(0)


def test_tasks_start_under_their_creator_and_leave_its_self_time_alone(clock):
    async def main():
        with scope("batch"):
            tasks = asyncio.gather(*(pause_in("request", 3) for _ in range(4)))
            await asyncio.sleep(0)
            clock.advance(10)
            await tasks

    with perf_guard("info") as perf:
        asyncio.run(main())
    assert figures(perf.profile, "calls", "total_ns", "self_ns", "percent") == {
        "info": (1, 10, 10, 100),
        "info/batch": (1, 10, 10, 100),
        "info/batch/request": (4, 40, 40, 400),
    }
    assert "Tasks overlap" in perf.profile.report()
    events = perf.profile.events()
    assert len(set(events[events["path"] == "info/batch/request"]["track"])) == 4


@pytest.mark.parametrize("variables", [0, 40])
def test_the_parent_is_the_scope_at_creation_not_at_first_run(variables):
    others = [contextvars.ContextVar(f"v{number}") for number in range(variables)]

    async def child(name):
        for variable in others:
            variable.set(name)
        await asyncio.sleep(0)
        await pause_in(name)

    async def main():
        tasks = []
        for number in range(6):
            with scope(f"creator{number}"):
                tasks.append(asyncio.create_task(child(f"child{number}")))
                for variable in others:
                    variable.set(number)
                if number % 2:
                    await asyncio.sleep(0)
        await asyncio.gather(*tasks)

    with Profiler() as profiler:
        asyncio.run(main())
    children = {row.path for row in profiler.profile.rows(match="child")}
    assert children == {f"creator{number}/child{number}" for number in range(6)}


def test_tasks_that_share_a_context_have_their_own_stacks():
    async def main():
        with scope("parent"):
            shared = contextvars.copy_context()
            tasks = [asyncio.create_task(pause_in(name, 2), context=shared) for name in "ab"]
        await asyncio.gather(*tasks)

    with Profiler() as profiler:
        asyncio.run(main())
    assert calls(profiler.profile) == {"parent": 1, "parent/a": 1, "parent/b": 1}


def test_a_runner_that_is_used_again_follows_the_scope_around_each_run():
    with Profiler() as profiler, asyncio.Runner() as runner:
        for name in "first", "second":
            with scope(name):
                runner.run(pause_in("task"))
    assert set(profiler.profile) == {"first", "first/task", "second", "second/task"}


def test_running_in_another_context_stays_on_the_same_stack(clock):
    def nested():
        with scope("outer"):
            contextvars.Context().run(clock.call, "inner", 3)

    async def in_task():
        nested()

    with Profiler() as profiler:
        nested()
        asyncio.run(in_task())
    assert figures(profiler.profile, "calls", "self_ns") == {"outer": (2, 0), "outer/inner": (2, 6)}


def test_a_guard_in_a_task_records_the_other_tasks(clock, capsys):
    async def main():
        earlier = asyncio.create_task(pause_in("earlier"))
        with perf_guard("info") as perf:
            await asyncio.gather(earlier, pause_in("child"))
            clock.advance(5)
        return perf.profile

    assert calls(asyncio.run(main())) == {"info": 1, "info/child": 1, "earlier": 1}
    assert "info Time line:" in capsys.readouterr().err


def test_many_short_tasks_reuse_addresses_safely():
    async def main():
        for number in range(2000):
            with scope(f"creator{number % 3}"):
                await asyncio.create_task(pause_in(f"child{number % 3}"))

    with Profiler() as profiler:
        asyncio.run(main())
    children = {path: count for path, count in calls(profiler.profile).items() if "/" in path}
    assert children == {"creator0/child0": 667, "creator1/child1": 667, "creator2/child2": 666}


def test_a_task_that_dies_with_a_scope_open_does_not_pass_it_on():
    async def leak():
        scope("leaked").__enter__()

    async def main():
        for _ in range(200):
            await asyncio.create_task(leak())

    with Profiler() as profiler:
        asyncio.run(main())
    (row,) = profiler.profile.rows()
    assert row.calls + row.open == 200
    assert profiler.profile.dropped["cut_short"] == row.calls > 0


def test_a_thread_started_from_a_task_begins_at_the_root(clock):
    async def main():
        with scope("handler"):
            in_thread(clock.call, "blocking")

    with Profiler() as profiler:
        asyncio.run(main())
    assert calls(profiler.profile) == {"handler": 1, "blocking": 1}


def test_keeps_neither_tasks_nor_their_values_alive():
    class Value:
        pass

    variable = contextvars.ContextVar("variable")

    async def child():
        variable.set(Value())
        value = weakref.ref(variable.get())
        with scope("a"):
            variable.set(None)
            pickle.dumps(list(contextvars.copy_context().values()))
            assert value() is None

    async def main():
        task = asyncio.create_task(child())
        await task
        return weakref.ref(task)

    with Profiler():
        assert asyncio.run(main())() is None
        assert "scopeline" not in {variable.name for variable in contextvars.copy_context()}


def test_tasks_that_take_turns_do_not_overlap(clock):
    async def request():
        clock.call("request", 10)

    async def main():
        for _ in range(3):
            await asyncio.create_task(request())
            clock.advance(30)

    with Profiler() as profiler:
        asyncio.run(main())
    assert "overlap" not in profiler.profile.report()
    assert "75.0%" in profiler.profile.report().split("(untracked)")[1]
