import asyncio
import hashlib
import sys
import time

import pytest
import trio

from scopeline import Profiler, scope


def read_file():
    time.sleep(0.3)


def tokenize(seconds=0.3):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


async def innocent(sleep=asyncio.sleep):
    for _ in range(30):
        with scope("innocent"):
            await sleep(0.01)


def findings_of(*tasks):
    async def main():
        await asyncio.gather(*(task() for task in tasks))

    with Profiler(auto=True) as profiler:
        asyncio.run(main())
    return profiler.profile.findings()


def blocks_in(findings):
    return [one for one in findings if one.text.startswith("Blocked event loop")]


@pytest.mark.parametrize("blocker", [read_file, tokenize])
@pytest.mark.parametrize("delay", [0, 0.1])
def test_it_names_the_function(blocker, delay):
    async def handler():
        await asyncio.sleep(delay)
        blocker()

    (finding,) = [one for one in findings_of(innocent, handler) if blocker.__name__ in one.where]
    assert finding.kind == "stall"
    assert "innocent" not in finding.text
    assert finding.cost_ns > 200e6


def test_in_a_callback_of_a_program_with_no_scopes():
    async def handler():
        for _ in range(2):
            await asyncio.sleep(0.1)
            asyncio.get_running_loop().call_soon(read_file)
        await asyncio.sleep(0.01)

    (finding,) = blocks_in(findings_of(handler))
    assert finding.where.startswith("read_file (test_blocked_loop.py:")
    assert "2 times" in finding.text


def test_under_trio():
    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(innocent, trio.sleep)
            await trio.sleep(0.1)
            read_file()

    with Profiler(auto=True) as profiler:
        trio.run(main)
    (finding,) = blocks_in(profiler.profile.findings())
    assert "read_file" in finding.where


def test_work_on_a_thread_and_an_idle_loop_are_healthy():
    assert findings_of(innocent, lambda: asyncio.to_thread(read_file)) == []


def test_a_loop_that_is_busy_with_short_steps_is_not_blocked():
    async def handler():
        await asyncio.sleep(0.05)
        for _ in range(2000):
            sum(range(10_000))
            await asyncio.sleep(0)

    assert blocks_in(findings_of(innocent, handler)) == []


def test_a_program_that_only_runs_in_a_task_blocks_nobody():
    async def main():
        with scope("load"):
            read_file()

    assert blocks_in(findings_of(main)) == []


@pytest.mark.skipif(not getattr(sys, "_is_gil_enabled", lambda: True)(), reason="needs a GIL")
def test_a_thread_that_runs_without_the_gil_is_not_said_to_hold_it():
    def derive_key():
        hashlib.pbkdf2_hmac("sha256", b"a", b"b", 1_500_000)

    async def handler():
        await asyncio.to_thread(derive_key)
        holder = asyncio.ensure_future(asyncio.to_thread(tokenize, 1.5))
        while not holder.done():
            await asyncio.sleep(0)

    starved = [one.text for one in findings_of(handler) if "waits for the GIL" in one.text]
    assert ["tokenize" in text for text in starved] == [True]
