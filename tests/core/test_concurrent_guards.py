"""A guard in each request."""

import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scopeline import count, perf_guard, scope, tag
from support.checks import calls, figures, in_thread, run_python


def work(name, times=1):
    for _ in range(times):
        with scope(name):
            count("items")


async def in_a_task(name, times):
    await asyncio.sleep(0)
    work(name, times)


async def request(number):
    with perf_guard("request") as perf:
        tag(id=number)
        for _ in range(number % 7):
            await asyncio.sleep(0)
        work("parse", number)
        await asyncio.to_thread(work, "model", number)
        await asyncio.gather(in_a_task("fetch", number), in_a_task("fetch", 1))
        with perf_guard("inner") as inner:
            assert inner.profile["request"].open == 1
    return perf.profile


def expected(number):
    below = {"parse": number, "model": number, "fetch": number + 1, "inner": 1}
    return {"request": 1, **{f"request/{name}": times for name, times in below.items()}}


def serve(handler, requests, at_a_time):
    async def main():
        room = asyncio.Semaphore(at_a_time)

        async def one(number):
            async with room:
                return await handler(number)

        return await asyncio.gather(*map(one, requests))

    return asyncio.run(main())


@pytest.mark.parametrize("at_a_time", [1, 8, 64])
def test_each_task_has_its_own_profile_and_printout(capsys, at_a_time):
    numbers = [number % 50 + 1 for number in range(1000)]
    profiles = serve(request, numbers, at_a_time)
    printed = capsys.readouterr().err
    assert printed.count("request Time line:") == len(numbers)
    for number, profile in zip(numbers, profiles, strict=True):
        assert calls(profile) == expected(number)
        assert profile["request/model"].counts == {"items": number}
        assert profile.wall_ns == pytest.approx(profile["request"].total_ns, rel=1e-4)
        assert profile.slowest("request")[0].tags == {"id": number}
        assert len(profile.events()) == sum(expected(number).values())
        assert not profile.dropped
    assert all(profile.report() in printed for profile in profiles[::50])


def test_the_times_are_each_guards_own(clock, capsys):
    async def timed(name, turns):
        with scope("middleware"), perf_guard(name) as perf:
            for _ in range(turns):
                await asyncio.sleep(0)
                clock.call("work", 10)
        return perf.profile

    short, long = serve(lambda pair: timed(*pair), [("short", 2), ("long", 5)], 2)
    times = "calls", "total_ns", "self_ns"
    assert figures(short, *times) == {"short": (1, 30, 10), "short/work": (2, 20, 20)}
    assert figures(long, *times) == {"long": (1, 70, 20), "long/work": (5, 50, 50)}
    assert "overlap" not in capsys.readouterr().err


def test_threads_and_those_that_they_start():
    all_inside, profiles = threading.Barrier(4), {}

    def helper(number):
        with perf_guard("helper"):
            work("load", number)

    def handler(number):
        with perf_guard("request") as perf:
            all_inside.wait()
            in_thread(helper, number)
            work("work", number)
            all_inside.wait()
        profiles[number] = perf.profile

    threads = [threading.Thread(target=handler, args=[number]) for number in range(1, 5)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert {number: calls(profile) for number, profile in profiles.items()} == {
        number: {"request": 1, "request/work": number, "helper": 1, "helper/load": number}
        for number in range(1, 5)
    }


def test_a_pool_is_not_the_guards_that_started_its_thread():
    def handler():
        with perf_guard("second") as perf:
            work("work")
        return perf.profile

    go = threading.Event()
    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(1) as outside:
        second = outside.submit(lambda: go.wait() and pool.submit(handler).result())
        with perf_guard("first") as first:
            pool.submit(work, "early").result()
            go.set()
            assert calls(second.result()) == {"second": 1, "second/work": 1}
    assert calls(first.profile) == {"first": 1, "first/early": 1}


def test_what_a_request_leaves_running_is_no_later_requests():
    async def main():
        async def leftover():
            await go.wait()
            work("late")
            with perf_guard("afterwards") as perf:
                work("own")
            return perf.profile

        async def first():
            with perf_guard("request"):
                await asyncio.sleep(0)
                return asyncio.create_task(leftover())

        go, started = asyncio.Event(), asyncio.create_task(first())
        await asyncio.sleep(0)
        with perf_guard("request") as perf:
            task = await started
            go.set()
            return perf, await task

    second, afterwards = asyncio.run(main())
    assert calls(second.profile) == {"request": 1}
    assert calls(afterwards) == {"afterwards": 1, "afterwards/own": 1}


def test_tasks_that_begin_late_stay_their_own_requests():
    async def child(name, turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        work(name)

    async def handler(number):
        with perf_guard("request") as perf:
            leftovers.append(asyncio.create_task(child("left", 400)))
            with scope("spawn"):
                task = asyncio.create_task(child(f"child {number}", 20))
            for part in range(20):
                work(f"part {part}")
            await task
        return [path for path in perf.profile if "part" not in path]

    leftovers = []
    assert serve(handler, range(1000), 32) == [
        ["request", "request/spawn", f"request/spawn/child {number}"] for number in range(1000)
    ]


def test_what_outlives_the_recording_is_no_later_guards():
    async def main():
        with perf_guard("first"):
            task = asyncio.create_task(in_a_task("late", 1))
        with perf_guard("second") as perf:
            await task
        return perf.profile

    assert calls(asyncio.run(main())) == {"second": 1}


def test_generators_that_begin_in_a_pool_before_anything_records():
    def stream(name):
        with perf_guard(name) as perf:
            handles[name] = perf
            for _ in range(3):
                work(f"token of {name}")
                yield

    handles, streams = {}, [stream("a"), stream("b")]
    with ThreadPoolExecutor(1) as pool:
        for step in [pool.submit(next, one, None) for one in streams * 4]:
            step.result()
    for name, perf in handles.items():
        assert calls(perf.profile) == {name: 1, f"{name}/token of {name}": 3}


def test_what_requests_do_outside_their_guards_is_in_none():
    async def handler(number):
        with perf_guard("request") as perf:
            for _ in range(5 + number % 3):
                await asyncio.sleep(0)
        await asyncio.to_thread(work, "respond")
        return list(perf.profile)

    # One slow request, so that every other guard overlaps one however the threads are scheduled.
    with ThreadPoolExecutor(1) as elsewhere:
        slow = contextlib.ExitStack()
        elsewhere.submit(slow.enter_context, perf_guard("slow")).result()
        try:
            assert serve(handler, range(200), 8) == [["request"]] * 200
        finally:
            elsewhere.submit(slow.close).result()


def test_a_guard_that_overlaps_no_other_lists_unclaimed_work_apart(capsys):
    async def main():
        other = asyncio.create_task(in_a_task("respond", 1))
        with perf_guard("request") as perf:
            await other
        return perf.profile

    assert calls(asyncio.run(main())) == {"request": 1, "respond": 1}
    assert "begun elsewhere:\nrespond " in capsys.readouterr().err


def test_a_guard_around_the_server_makes_the_others_scopes(capsys):
    async def handler(number):
        with perf_guard("request"):
            tag(id=number, model="a")
            await asyncio.to_thread(work, "model")

    with perf_guard("server") as perf:
        serve(handler, range(20), 4)
    assert calls(perf.profile) == {"server": 1, "server/request": 20, "server/request/model": 20}
    assert capsys.readouterr().err.count("Time line:") == 1
    assert perf.profile.slowest("server")[0].tags == {"model": "a"}
    for call in perf.profile.slowest("server/request"):
        assert (set(call.tags), calls(call.profile)) == (
            {"id", "model"},
            {"request": 1, "request/model": 1},
        )


def test_guards_that_exit_stacks_hand_to_other_threads_all_end(capsys):
    stacks = [contextlib.ExitStack() for _ in range(3)]
    with contextlib.ExitStack() as pools:
        for stack in stacks:
            pool = pools.enter_context(ThreadPoolExecutor(1))
            pool.submit(stack.enter_context, perf_guard("request")).result()
        for stack in stacks:
            stack.close()
    assert capsys.readouterr().err.count("Time line:") == 3


def test_past_the_limit_a_guard_says_so_and_mixes_with_none():
    async def handler(_):
        with perf_guard("request") as perf:
            await everyone.wait()
            work("work")
        return perf.profile

    everyone = asyncio.Barrier(1030)
    profiles = serve(handler, range(1030), 1030)
    assert all(calls(one) == {"request": 1, "request/work": 1} for one in profiles[:1024])
    assert profiles[0].dropped == {"guards": 6}
    assert all("too many guards" in one.warnings[0] for one in profiles[1024:])


def test_a_recording_in_the_background_has_them_all_in_flat_memory(tmp_path):
    source = f"""
        import asyncio, resource, sys
        from scopeline import load, perf_guard, scope, tag

        def model():
            for layer in "abcdefghijklmnopqrst":
                with scope(layer):
                    pass

        async def client(first, requests):
            for number in range(first, first + requests):
                with perf_guard("request") as perf:
                    tag(id=number)
                    await asyncio.to_thread(model)
                    await asyncio.sleep(0.3 if number == 1500 else 0)
                assert [row.calls for row in perf.profile.rows()] == [1] * 21

        async def main():
            for start in 0, 4000:
                await asyncio.gather(*(client(start + 1000 * at, 1000) for at in range(4)))
                sizes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

        sizes, sys.stderr = [], None
        asyncio.run(main())
        profile = load({str(tmp_path)!r})
        assert [row.calls for row in profile.rows()] == [8000] * 21
        slowest = profile.slowest("request")[0]
        assert slowest.tags == {{"id": 1500}} and len(slowest.profile.rows()) == 21
        print(sizes[1] - sizes[0])
    """
    assert int(run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path)}).stdout) < 16_000
