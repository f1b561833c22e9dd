import sys
from types import SimpleNamespace

import pytest

from scopeline import scope
from scopeline._cli.app import run
from scopeline.bench import _compare, _measure, _timer


@pytest.fixture
def machine(clock, monkeypatch):
    """Simulated time, which moves only when `machine.work` says so."""

    def work(name, nanoseconds):
        with scope(name):
            clock.advance(round(nanoseconds))
            simulated.now += round(nanoseconds)

    simulated = SimpleNamespace(now=0, work=work)
    monkeypatch.setattr(_timer, "perf_counter_ns", lambda: simulated.now)
    for module in _timer, _measure, _compare:
        monkeypatch.setattr(module, "perf_counter", lambda: simulated.now / 1e9)
    return simulated


@pytest.fixture
def command(monkeypatch, capfd):
    """The command line in this process, which has paid for its imports already."""

    def call(*arguments, returncode=0):
        monkeypatch.setattr(sys, "argv", ["scopeline", *map(str, arguments)])
        code = run()
        captured = capfd.readouterr()
        assert code == returncode, captured.err
        return captured

    return call
