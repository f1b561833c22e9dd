"""Signal handlers that raise, or that have scopes of their own, at random moments."""

import sys
import textwrap

import pytest

from support.checks import run_python

# In a process of its own, which has no other thread and no other use for the timer.
PROGRAM = """
import contextlib, io, random, signal, sys
import scopeline
from scopeline import Profiler, perf_guard, scope

@scope("function")
def function():
    with scope("inner"):
        pass

@scope("generator")
def generator():
    with scope("inner"):
        yield
        yield

@scopeline.operator
def operator(size):
    return size

def nothing_records():
    with scope("left recording"), Profiler() as probe:
        pass
    return probe.profile.rows() == []

fired = []

def interrupt(*_):
    fired.append(True)
    raise KeyboardInterrupt

# Not in the try block itself: 3.13.0 leaves a loop's jump back outside its handler.
def until_fired(action):
    while not fired:
        action()

def interrupted(action, longest):
    fired.clear()
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, longest))
        until_fired(action)
    except KeyboardInterrupt:
        return
    # Python itself drops what a finaliser raises.
    assert unraisable and unraisable.pop() is KeyboardInterrupt, "the interrupt was lost"

unraisable = []
sys.unraisablehook = lambda report: unraisable.append(report.exc_type)
signal.signal(signal.SIGALRM, interrupt)
random.seed(0)
"""


needs_safe_with = pytest.mark.skipif(
    sys.version_info >= (3, 14),
    reason="3.14 can interrupt between __enter__ and the block, which leaves a Lock held too",
)


def run(source):
    return run_python(PROGRAM + textwrap.dedent(source))


@needs_safe_with
@pytest.mark.parametrize(
    ("turn", "paths"),
    [
        ("function()", {"function", "function/inner"}),
        ("list(generator())", {"generator", "generator/inner"}),
        ("operator(1)", {"operator"}),
    ],
)
def test_an_interrupt_leaves_no_scope_open(turn, paths):
    run(f"""
        with Profiler(shapes=True) as profiler:
            for _ in range(2000):
                interrupted(lambda: {turn}, 1e-4)
                with scope("after"):
                    pass
        profile = profiler.profile
        assert set(profile) == {paths | {"after"}}, list(profile)
        assert profile["after"].calls == 2000
        assert not any(row.open for row in profile.rows()), profile.rows()
    """)


@needs_safe_with
def test_an_interrupt_leaves_nothing_recording():
    run("""
        def guard():
            with perf_guard("info"):
                function()

        def profiler():
            with Profiler() as profiler:
                function()
                profiler.step()
                profiler.snapshot()

        with contextlib.redirect_stderr(io.StringIO()):
            guard()
            for action in guard, profiler:
                for _ in range(1500):
                    interrupted(action, 3e-4)
                    assert nothing_records(), action
    """)


@needs_safe_with
@pytest.mark.parametrize(("options", "turns"), [("", 2000), ("children=True", 150)])
def test_an_interrupt_stops_a_profiler_that_is_kept(options, turns):
    run(f"""
        import logging, os
        from scopeline._recording.operators.loggers import loggers

        def block():
            with profiler:
                pass

        profiler = Profiler(shapes=True, logger=logging.getLogger(), {options})
        block()
        for _ in range({turns}):
            interrupted(block, 0.6 / {turns})
            assert nothing_records() and not loggers and "SCOPELINE_PARENT" not in os.environ
    """)


def test_a_handler_may_have_scopes_and_take_snapshots():
    run("""
        handled = 0

        def handle(*_):
            global handled
            with scope("handler"):
                profiler.snapshot()
            handled += 1
            if handled < 1000:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(2e-5, 2e-4))

        signal.signal(signal.SIGALRM, handle)
        with Profiler(events=10) as profiler:
            handle()
            turns = 0
            while handled < 1000:
                function()
                list(generator())
                turns += 1
        profile = profiler.profile
        assert sum(row.calls for row in profile.rows() if row.name == "handler") == 1000
        assert profile["function/inner"].calls == profile["generator/inner"].calls == turns
        assert set(profile.dropped) == {"events"}
    """)
