import asyncio
import contextlib
import copy
import enum
import io
import pickle
import sys
import threading

import pytest

from scopeline import Profiler, perf_guard, scope
from support.checks import calls, figures, in_thread, run_python


def test_outermost_guard_records_and_prints_once(clock, capsys):
    with perf_guard("info") as perf:
        clock.advance(100)
        with perf_guard("attention") as inner, scope("gemm0") as nothing:
            clock.advance(300)

    assert inner is perf
    assert nothing is None
    assert figures(perf.profile, "total_ns", "self_ns", "percent") == {
        "info": (400, 100, 100.0),
        "info/attention": (300, 0, 75.0),
        "info/attention/gemm0": (300, 300, 75.0),
    }
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err == perf.profile.report()


def test_wall_time_is_the_guards_own_total_on_the_real_clock():
    with perf_guard("info") as perf:
        sum(range(1000))
    assert perf.profile.wall_ns == perf.profile["info"].total_ns > 0


def test_profile_is_a_snapshot_and_then_final(clock):
    with perf_guard("info") as perf:
        clock.advance(5)
        early = perf.profile
        clock.advance(5)
    with perf_guard("later") as other:
        clock.advance(1)

    assert figures(early, "calls", "open", "total_ns", "max_ns") == {"info": (0, 1, 5, None)}
    assert figures(perf.profile, "calls", "open", "total_ns") == {"info": (1, 0, 10)}
    assert perf.profile is perf.profile
    assert other is not perf


def test_prints_after_an_exception_and_leaves_it_unchanged(capsys):
    error = LookupError("mine")
    with pytest.raises(LookupError) as caught, perf_guard("info"), scope("failing"):
        raise error
    assert caught.value is error
    assert error.__context__ is None
    assert "info/failing" in capsys.readouterr().err


def test_same_name_nested_in_one_frame_ends_only_at_the_outermost(capsys):
    with perf_guard("a") as perf:
        with perf_guard("a"):
            pass
        assert capsys.readouterr().err == ""
    assert calls(perf.profile) == {"a": 1, "a/a": 1}


def test_inside_a_profiler_it_is_a_scope_whose_handle_sees_that_profiler(clock, capsys):
    with Profiler() as profiler:
        clock.call("before", 3)
        with perf_guard("info") as perf:
            clock.advance(4)
    assert capsys.readouterr().err == ""
    assert perf.profile.rows() == profiler.profile.rows()
    assert calls(perf.profile) == {"info": 1, "before": 1}


def test_another_threads_guard_is_a_scope_and_may_stay_open(clock, capsys):
    inside, done = threading.Event(), threading.Event()

    def work():
        with perf_guard("info"):
            inside.set()
            done.wait()

    worker = threading.Thread(target=work)
    with perf_guard("info") as first:
        worker.start()
        inside.wait()
        clock.advance(7)
    with perf_guard("info") as second:
        done.set()  # its exit belongs to the first recording, and must not end this one
        worker.join()
        clock.call("after", 1)

    assert figures(first.profile, "calls", "open", "total_ns") == {"info": (1, 1, 14)}
    assert calls(second.profile) == {"info": 1, "info/after": 1}
    assert capsys.readouterr().err.count("Time line:") == 2


def test_guard_in_a_generator_that_ends_on_another_thread(clock, capsys):
    def stream():
        with perf_guard("stream") as perf:
            yield perf

    generator = stream()
    perf = next(generator)
    clock.advance(9)
    in_thread(generator.close)
    assert figures(perf.profile, "calls", "open", "total_ns") == {"stream": (1, 0, 9)}
    assert "stream Time line:" in capsys.readouterr().err


def test_through_exit_stack_and_a_wrapper_class(capsys):
    class Wrapper:
        def __enter__(self):
            return self.open()

        def open(self):
            return scope("wrapped").__enter__()

        def __exit__(self, *exception):
            scope("wrapped").__exit__(*exception)

    with contextlib.ExitStack() as stack:
        perf = stack.enter_context(perf_guard("info"))
        stack.enter_context(scope("inner"))
        with Wrapper():
            pass
    assert calls(perf.profile) == {"info": 1, "info/inner": 1, "info/inner/wrapped": 1}
    assert not perf.profile.warnings
    assert "info Time line:" in capsys.readouterr().err


@pytest.mark.parametrize("where", ["task", "thread"])
def test_an_exit_stack_may_be_closed_somewhere_else(clock, capsys, where):
    stack = contextlib.ExitStack()

    async def start_up():
        return stack.enter_context(perf_guard("server"))

    async def shut_down():
        stack.close()

    perf = asyncio.run(start_up()) if where == "task" else stack.enter_context(perf_guard("server"))
    clock.advance(5)
    asyncio.run(shut_down()) if where == "task" else in_thread(stack.close)
    assert figures(perf.profile, "calls", "open", "total_ns") == {"server": (1, 0, 5)}
    assert "server Time line:" in capsys.readouterr().err


def test_near_the_recursion_limit_the_exception_stays_the_programs():
    def descend():
        try:
            descend()
        except RecursionError:
            with perf_guard("deep"):
                raise KeyError from None

    with pytest.raises(KeyError):
        descend()


def test_an_exit_with_no_entry_gives_one_warning_and_harms_nothing():
    with Profiler() as profiler, scope("outer"):
        scope("never entered").__exit__(None, None, None)
        for _ in range(100):
            with scope("good"):
                pass
    assert calls(profiler.profile) == {"outer": 1, "outer/good": 100}
    assert profiler.profile.dropped == {"unmatched": 1}
    assert len(profiler.profile.warnings) == 1


def test_tenth_print_suggests_wrapping_the_loop_once(capsys):
    hinted = []
    for _ in range(25):
        with perf_guard("printed in a loop"):
            pass
        hinted.append("Wrap the loop" in capsys.readouterr().err)
    assert hinted == [number == 9 for number in range(25)]


class FullDisk(io.StringIO):
    def write(self, text):
        raise OSError("no space left")


def closed_stream():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.mark.parametrize("make_stream", [lambda: None, closed_stream, FullDisk])
def test_a_broken_stderr_does_not_raise(monkeypatch, make_stream):
    monkeypatch.setattr(sys, "stderr", make_stream())
    with perf_guard("info") as perf:
        pass
    assert perf.profile["info"].calls == 1


def test_a_strict_ascii_stderr_gets_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), "ascii"))
    with perf_guard("größe"):
        pass
    assert sys.stderr.buffer.getvalue().startswith(rb"gr\xf6\xdfe Time line:")


def test_exit_code_is_the_programs():
    source = "from scopeline import *\nwith perf_guard('info'): raise SystemExit(7)"
    assert "info Time line:" in run_python(source, returncode=7).stderr


@pytest.mark.parametrize("factory", [scope, perf_guard])
class TestArguments:
    @pytest.mark.parametrize("name", [None, 3, b"bytes", ["a"]])
    def test_a_name_is_a_string(self, factory, name):
        with pytest.raises(TypeError, match="non-empty str"):
            factory(name)

    def test_a_name_is_not_empty(self, factory):
        with pytest.raises(ValueError, match="non-empty str"):
            factory("")

    @pytest.mark.parametrize("device", ["gpu", "CUDA", 0])
    def test_unknown_device(self, factory, device):
        with pytest.raises(ValueError, match="'cpu', 'cuda'"):
            factory("a", device=device)

    def test_wrong_shape_of_call(self, factory):
        for call in factory, lambda: factory("a", "cpu"), lambda: factory("a", colour=1):
            with pytest.raises(TypeError, match="name"):
                call()

    def test_equal_names_share_a_guard(self, factory):
        class Stage(enum.StrEnum):
            DECODE = "decode"

        guard = factory("decode")
        assert factory("".join(["de", "code"])) is guard
        assert factory(name=Stage.DECODE, device=None, stream=None) is guard

    def test_a_guard_can_be_copied_and_pickled(self, factory):
        for guard in factory("a"), factory("a", device="cpu"):
            assert copy.deepcopy(guard) is guard
            assert pickle.loads(pickle.dumps(guard)) is guard
