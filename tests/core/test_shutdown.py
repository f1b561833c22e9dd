"""The profiler never changes how a program ends."""

import os
import subprocess
import sys

import pytest

from scopeline import load
from support.checks import run_python

BUFFERED = {"PYTHONUNBUFFERED": ""}


@pytest.mark.parametrize(
    ("setup", "turn"),
    [
        ("profiler = Profiler().start()", "with scope('a'): time.sleep(0)"),
        ("", "with perf_guard('a'): pass"),
        ("steps = perf_guard('a')(lambda: (yield))", "list(steps())"),
        ("perf = perf_guard('a').__enter__()", "perf.profile"),
        ("", "scope(lambda: None)"),
        ("profiler = Profiler(children=True).start()", "with scope('a'): profiler.snapshot()"),
        (
            "from greenlet import greenlet; profiler = Profiler().start()",
            "greenlet(scope(time.sleep)).switch(0)",
        ),
    ],
)
def test_daemon_threads_at_work(setup, turn):
    source = f"""
        import sys, threading, time
        from scopeline import Profiler, perf_guard, scope
        sys.setswitchinterval(1e-5)
        {setup}

        def work():
            while True:
                {turn}

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.02)
    """
    for _ in range(5):
        assert "Error" not in run_python(source, env=BUFFERED).stderr


def test_daemon_threads_inside_observed_modules(tmp_path):
    pytest.importorskip("torch")
    # PyTorch's own operators abort a daemon thread at shutdown, so these modules call none.
    run_python(f"""
        import sys, threading, time, torch
        import scopeline.torch
        from scopeline import Profiler

        class Waits(torch.nn.Module):
            def forward(self, seconds):
                entered.release()
                time.sleep(seconds)

        def work(seconds):
            while True:
                model(seconds)

        sys.setswitchinterval(1e-5)
        entered = threading.Semaphore(0)
        model = torch.nn.Sequential(Waits())
        observation = scopeline.torch.observe(model)
        profiler = Profiler(shapes=True, output={str(tmp_path)!r}).start()
        for seconds in 100, 0, 0, 0.001:
            threading.Thread(target=work, args=[seconds], daemon=True).start()
            entered.acquire()
    """)
    assert load(tmp_path)["Sequential/0"].open >= 1


def test_a_guard_in_the_very_last_finaliser():
    result = run_python("""
        import os, sys
        from scopeline import perf_guard

        class Resource:
            @perf_guard
            def __del__(self, write=os.write, is_finalizing=sys.is_finalizing):
                write(1, b"at the end" if is_finalizing() else b"too early")

        resource = Resource()
        sys.excepthook = lambda *_: None  # keeps this module's globals to the end
    """)
    assert result.stdout == "at the end"
    assert "Exception ignored" not in result.stderr


def test_a_full_stderr():
    source = "from scopeline import perf_guard\nwith perf_guard('info'): pass"
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [sys.executable, "-c", source], stderr=full, env=os.environ | BUFFERED
        )
    assert result.returncode == 0
