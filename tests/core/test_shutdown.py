"""The profiler never changes how a program ends."""

import os
import subprocess
import sys

import pytest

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


def test_a_guard_in_the_very_last_finaliser():
    run_python("""
        import sys
        from scopeline import perf_guard

        class Resource:
            @perf_guard
            def __del__(self):
                pass

        resource = Resource()
        sys.excepthook = lambda *_: None  # keeps this module's globals to the end
    """)


def test_a_full_stderr():
    source = "from scopeline import perf_guard\nwith perf_guard('info'): pass"
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [sys.executable, "-c", source], stderr=full, env=os.environ | BUFFERED
        )
    assert result.returncode == 0
