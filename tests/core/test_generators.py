import asyncio
import contextlib
import inspect
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from scopeline import Profiler, perf_guard, scope
from support.checks import calls, figures


class Tensor:
    pass


class TestDecorated:
    def test_is_one_call_timed_only_while_it_runs(self, clock):
        @scope
        def batches():
            for _ in range(3):
                clock.call("load", 10)
                yield

        assert inspect.isgeneratorfunction(batches)
        with Profiler() as profiler:
            for _ in batches():
                clock.call("train", 1000)
        assert figures(profiler.profile, "calls", "total_ns", "max_ns") == {
            "train": (3, 3000, 1000),
            "batches": (1, 30, 30),
            "batches/load": (3, 30, 10),
        }

    def test_send_throw_close_and_return(self):
        seen = []

        @scope
        def echo():
            try:
                seen.append((yield 1))
                yield 2
            except KeyError:
                return (yield "caught")
            finally:
                seen.append("closed")

        with Profiler() as profiler:
            generator = echo()
            assert (next(generator), generator.send("sent")) == (1, 2)
            assert generator.throw(KeyError()) == "caught"
            with pytest.raises(StopIteration, match="result"):
                generator.send("result")
            generator = echo()
            next(generator)
            generator.close()
            generator = echo()
            next(generator)
            with pytest.raises(OSError, match="thrown") as caught:
                generator.throw(OSError("thrown"))
        assert caught.value.__context__ is None
        assert seen == ["sent", "closed", "closed", "closed"]
        assert figures(profiler.profile, "calls", "open") == {"echo": (3, 0)}

    def test_bad_arguments_raise_at_the_call(self):
        with pytest.raises(TypeError):
            scope("a")(lambda: (yield))(1)

    def test_keeps_no_value_alive(self):
        generator = scope("a")(lambda: (yield Tensor()))()
        value = weakref.ref(next(generator))
        assert value() is None
        generator.close()

    def test_keeps_no_argument_alive(self):
        @scope
        def consume(tensor):
            alive = weakref.ref(tensor)
            del tensor
            yield alive()

        generator = consume(Tensor())
        assert list(generator) == [None]

    def test_stays_awaitable(self):
        @scope
        @types.coroutine
        def pause():
            yield
            return 5

        async def main():
            return await pause()

        assert asyncio.run(main()) == 5

    def test_time_goes_to_the_scope_that_each_step_ran_under(self, clock):
        @scope
        def steps():
            with scope("held"):
                clock.advance(1)
                yield
                clock.advance(2)

        with Profiler() as profiler:
            generator = steps()
            with scope("first"):
                next(generator)
            clock.advance(100)
            assert figures(profiler.snapshot(), "open", "total_ns")["first/steps/held"] == (1, 1)
            with scope("second"):
                next(generator, None)
        profile = profiler.profile
        assert figures(profile, "calls", "open", "total_ns", match="held") == {
            "first/steps/held": (0, 0, 1),
            "second/steps/held": (1, 0, 2),
        }
        assert figures(profile, "calls", "total_ns", "max_ns", by="name")["held"] == (1, 3, 3)

    def test_moves_between_threads(self, clock):
        @scope
        def steps():
            for _ in range(3):
                clock.advance(5)
                yield

        with ThreadPoolExecutor(1) as pool, Profiler() as profiler:
            generator = steps()
            next(generator)
            pool.submit(next, generator).result()
            list(generator)
        assert figures(profiler.profile, "calls", "open", "total_ns", "max_ns") == {
            "steps": (1, 0, 15, 15)
        }

    def test_start_reset_and_stop_between_steps(self, clock):
        @scope
        def steps():
            for duration in 1, 2, 4, 8:
                clock.advance(duration)
                yield

        generator = steps()
        next(generator)
        with Profiler() as first:
            next(generator)
        with Profiler() as second:
            next(generator)
            second.reset()
            list(generator)
        assert figures(first.profile, "calls", "open", "total_ns") == {"steps": (0, 1, 2)}
        assert figures(second.profile, "calls", "total_ns", "max_ns") == {"steps": (1, 8, 12)}

    def test_perf_guard_prints_when_it_is_exhausted(self, capsys):
        generator = perf_guard("tokens")(lambda: (yield from range(2)))()
        assert (next(generator), next(generator)) == (0, 1)
        assert capsys.readouterr().err == ""
        assert list(generator) == []
        assert capsys.readouterr().err.count("tokens Time line:") == 1


class TestDecoratedAsync:
    def test_includes_its_waits_but_not_its_consumer(self, clock):
        @scope
        async def stream():
            for number in range(2):
                asyncio.get_running_loop().call_soon(clock.advance, 10)
                await asyncio.sleep(0)
                yield number

        async def main():
            async for _ in stream():
                clock.call("consume", 1000)

        assert inspect.isasyncgenfunction(stream)
        with Profiler() as profiler:
            asyncio.run(main())
        assert figures(profiler.profile) == {"consume": (2, 2000), "stream": (1, 20)}

    def test_send_throw_and_close(self):
        seen = []

        @scope
        async def echo():
            try:
                seen.append((yield 1))
                yield 2
            except KeyError:
                yield "caught"
            finally:
                await asyncio.sleep(0)
                seen.append("closed")

        async def main():
            generator = echo()
            # Each step in a task of its own.
            assert await asyncio.ensure_future(anext(generator)) == 1
            assert await asyncio.ensure_future(generator.asend("sent")) == 2
            assert await generator.athrow(KeyError()) == "caught"
            await generator.aclose()

        with Profiler() as profiler:
            asyncio.run(main())
        assert seen == ["sent", "closed"]
        assert figures(profiler.profile, "calls", "open") == {"echo": (1, 0)}

    def test_left_to_the_loops_shutdown_it_is_closed_once(self, caplog):
        closed, kept = [], []

        @scope
        async def stream():
            try:
                yield
            finally:
                await asyncio.sleep(0)
                closed.append(True)

        async def main():
            kept.append(stream())
            await anext(kept[0])

        with Profiler() as profiler:
            asyncio.run(main())
        assert closed == [True]
        assert caplog.text == ""
        assert calls(profiler.profile) == {"stream": 1}


def holding(name):
    with scope(name):
        yield


class TestGuardOpenAcrossYield:
    def test_a_context_manager_made_from_a_generator_nests(self, clock):
        with Profiler() as profiler, contextlib.contextmanager(holding)("outer"):
            clock.call("inner", 4)
        assert figures(profiler.profile) == {"outer": (1, 4), "outer/inner": (1, 4)}

    @pytest.mark.parametrize("opening", [scope, contextlib.contextmanager(holding)])
    def test_ends_with_its_parent_and_its_late_exit_closes_nothing(self, clock, opening):
        with Profiler() as profiler:
            generator = holding("held")
            with opening("parent"):
                next(generator)
                clock.advance(1)
            with scope("held"):
                generator.close()
                clock.call("after", 10)
        assert figures(profiler.profile) == {
            "held": (1, 10),
            "held/after": (1, 10),
            "parent": (1, 1),
            "parent/held": (1, 1),
        }
        assert profiler.profile.dropped == {"cut_short": 1}

    @pytest.mark.parametrize("opening", [scope, contextlib.contextmanager(holding)])
    def test_ending_under_its_consumers_scope_leaves_that_running(self, clock, opening):
        with Profiler() as profiler:
            generator = holding("held")
            next(generator)
            with opening("consumer"):
                clock.advance(1)
                generator.close()
                clock.call("after", 10)
        assert figures(profiler.profile, by="name") == {
            "consumer": (1, 11),
            "after": (1, 10),
            "held": (1, 1),
        }
        assert "consumer/after" in profiler.profile
        assert not profiler.profile.dropped

    def test_in_a_coroutine_it_ends_with_its_parent_too(self, clock):
        async def main():
            generator = holding("held")
            with scope("parent"):
                next(generator)
            clock.call("after")

        with Profiler() as profiler:
            asyncio.run(main())
        assert calls(profiler.profile) == {"parent": 1, "parent/held": 1, "after": 1}

    def test_opened_before_the_recording_it_closes_nothing(self, clock):
        generator = holding("a")
        next(generator)
        with Profiler() as profiler, scope("a"):
            generator.close()
            clock.advance(3)
        assert figures(profiler.profile) == {"a": (1, 3)}

    def test_finished_on_another_thread(self, clock):
        with ThreadPoolExecutor(1) as pool, Profiler() as profiler:
            generator = holding("held")
            pool.submit(next, generator).result()
            clock.advance(2)
            generator.close()
            clock.advance(100)
            while_idle = profiler.snapshot()
            pool.submit(clock.call, "next job", 1).result()
        assert figures(while_idle, "calls", "open", "total_ns") == {"held": (1, 0, 2)}
        assert figures(profiler.profile) == {"held": (1, 2), "next job": (1, 1)}

    def test_finished_in_another_task(self, clock):
        async def stream():
            with scope("held"):
                yield

        async def main():
            generator = stream()
            await anext(generator)
            clock.advance(2)
            await asyncio.ensure_future(generator.aclose())
            clock.call("after", 1)

        with Profiler() as profiler:
            asyncio.run(main())
        assert figures(profiler.profile) == {"held": (1, 2), "after": (1, 1)}
