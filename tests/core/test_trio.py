import anyio
import pytest
import trio
import trio.testing

from scopeline import Profiler, scope
from support.checks import calls, figures


def test_tasks_side_by_side(clock):
    async def job(name, done):
        with scope(name):
            await done.wait()

    async def main():
        async with trio.open_nursery() as nursery:
            events = {"short": trio.Event(), "long": trio.Event()}
            for name, done in events.items():
                nursery.start_soon(job, name, done)
                await trio.testing.wait_all_tasks_blocked()
                clock.advance(10)
            for done in events.values():
                done.set()
                await trio.testing.wait_all_tasks_blocked()
                clock.advance(500)

    with Profiler() as profiler:
        trio.run(main)
    assert figures(profiler.profile) == {"short": (1, 20), "long": (1, 510)}
    assert not profiler.profile.dropped


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_tasks_and_threads_nest_under_their_creator(backend):
    @scope("fetch")
    async def fetch():
        await anyio.lowlevel.checkpoint()
        await anyio.to_thread.run_sync(scope("parse")(lambda: 0))

    async def request(name):
        with scope(name):
            async with anyio.create_task_group() as group:
                for _ in range(3):
                    group.start_soon(fetch)

    async def main():
        async with anyio.create_task_group() as group:
            for name in "abab":
                group.start_soon(request, name)

    with Profiler() as profiler:
        anyio.run(main, backend=backend)
    expected = {"": 2, "/fetch": 6, "/fetch/parse": 6}
    assert calls(profiler.profile) == {
        name + path: count for name in "ab" for path, count in expected.items()
    }


def test_trios_own_threads():
    async def main():
        for name in "aba":
            with scope(name):
                await trio.to_thread.run_sync(scope("work")(lambda: 0))

    with Profiler() as profiler:
        trio.run(main)
    assert calls(profiler.profile) == {"a": 2, "a/work": 2, "b": 1, "b/work": 1}
