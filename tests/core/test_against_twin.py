"""Generated programs give the same numbers in scopeline as in its plain Python twin."""

import asyncio
import contextlib
import math
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scopeline import Profiler, scope
from support.twin import Twin

names = st.sampled_from(["a", "b", "c", "a/b"])
durations = st.one_of(st.integers(0, 40), st.integers(0, 10**6), st.integers(0, 10**12))
waits = st.tuples(st.just("wait"), durations)
controls = st.tuples(st.sampled_from(["toggle", "toggle", "reset", "check"]), st.integers(0, 2))


def programs(leaves, blocks):
    def extend(steps):
        return st.tuples(st.sampled_from(blocks), names, st.lists(steps, max_size=4))

    return st.lists(st.recursive(leaves, extend, max_leaves=20), min_size=1, max_size=6)


class Failure(Exception):
    pass


class Machine:
    def __init__(self, clock):
        self.clock = clock
        self.twin = Twin()
        self.open = {}

    def wait(self, nanoseconds):
        self.clock.advance(nanoseconds)
        self.twin.advance(nanoseconds)

    def toggle(self, slot):
        if slot not in self.open:
            self.open[slot] = Profiler().start(), self.twin.start()
            return
        profiler, window = self.open.pop(slot)
        try:
            self.compare(profiler.stop(), window)
        finally:
            self.twin.stop(window)

    def reset(self, slot):
        if slot in self.open:
            profiler, window = self.open[slot]
            self.compare(profiler.reset(), window)
            window.reset()

    def check(self, slot):
        if slot in self.open:
            self.compare(self.open[slot][0].snapshot(), self.open[slot][1])

    def compare(self, profile, window):
        rows = profile.rows()
        assert profile.wall_ns == window.wall
        assert {r.parts: (r.calls, r.open, r.total_ns, r.self_ns) for r in rows} == self.twin.rows(
            window
        )
        assert not profile.dropped
        for row in rows:
            durations = sorted(window.tallies[row.parts].durations)
            if not durations:
                assert (row.min_ns, row.max_ns, row.mean_ns, row.p99_ns) == (None,) * 4
                continue
            assert row.mean_ns == pytest.approx(statistics.fmean(durations), rel=1e-12)
            assert row.min_ns <= row.p50_ns <= row.p90_ns <= row.p99_ns <= row.max_ns
            assert (row.min_ns, row.max_ns) == (durations[0], durations[-1])
            assert row.std_ns == pytest.approx(statistics.pstdev(durations), rel=1e-6, abs=1e-3)
            for percent, value in (50, row.p50_ns), (90, row.p90_ns), (99, row.p99_ns):
                true = durations[math.ceil(len(durations) * percent / 100) - 1]
                assert value == pytest.approx(true, rel=0.07, abs=1)

    @contextlib.contextmanager
    def running(self):
        self.toggle(0)
        try:
            yield
            for slot in list(self.open):
                self.toggle(slot)
        finally:
            for profiler, _ in self.open.values():
                profiler.stop()

    def run(self, steps, stack, pools, floor=()):
        for kind, *arguments in steps:
            if len(arguments) == 1:
                getattr(self, kind)(*arguments)
            elif kind == "thread":
                name, inner = arguments
                if pools:
                    block = [("with", name, inner)]
                    place = self.twin.place(stack, floor)
                    pools[0].submit(self.run, block, len(pools), pools[1:], place).result()
            else:
                self.run_block(kind, *arguments, stack, pools, floor)

    def run_block(self, kind, name, steps, stack, pools, floor):
        def body():
            call = self.twin.enter(stack, name, floor)
            self.run(steps, stack, pools, floor)
            self.twin.exit(stack, call)
            if kind == "raise":
                raise Failure

        if kind == "decorator":
            scope(name)(body)()
        elif kind == "exit stack":
            with contextlib.ExitStack() as exits:
                exits.enter_context(scope(name))
                body()
        else:
            with contextlib.suppress(Failure), scope(name):
                body()

    async def run_task(self, steps, floor, group):
        stack = asyncio.current_task()

        async def run_steps(steps):
            for kind, *arguments in steps:
                if kind == "switch":
                    await asyncio.sleep(0)
                elif kind == "task":
                    name, inner = arguments
                    place = self.twin.place(stack, floor)
                    group.create_task(self.run_task([("with", name, inner)], place, group))
                elif kind == "with":
                    name, inner = arguments
                    with scope(name):
                        call = self.twin.enter(stack, name, floor)
                        await run_steps(inner)
                        self.twin.exit(stack, call)
                else:
                    getattr(self, kind)(*arguments)

        await run_steps(steps)


@given(programs(waits | controls, ["with", "decorator", "exit stack", "raise", "thread"]))
def test_scopes_and_profilers_on_threads(clock, program):
    machine = Machine(clock)
    with machine.running(), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        machine.run(program, "main", [first, second])


switches = st.just(("switch",))
task_controls = st.tuples(st.sampled_from(["reset", "check"]), st.integers(0, 1)) | st.just(
    ("toggle", 1)
)


@given(programs(waits | switches | switches | task_controls, ["with", "task"]))
def test_overlapping_tasks(clock, program):
    machine = Machine(clock)

    async def main():
        async with asyncio.TaskGroup() as group:
            await machine.run_task(program, ("outer",), group)

    with machine.running(), scope("outer"):
        call = machine.twin.enter("main", "outer")
        asyncio.run(main())
        machine.twin.exit("main", call)
