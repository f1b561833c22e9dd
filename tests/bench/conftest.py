from types import SimpleNamespace

import pytest

from scopeline import scope
from scopeline.bench import _compare, _measure, _timer
from support.in_process import command  # noqa: F401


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
