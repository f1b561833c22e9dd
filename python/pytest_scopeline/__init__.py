"""The pytest plugin. It is outside scopeline, which a run that times nothing never imports."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_scopeline._session import Bench, Session

_SESSION = "scopeline-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("scopeline", "benchmarks with the scopeline_bench fixture").addoption
    add("--scopeline-save", metavar="DIR", help="Add this run to the baseline in that folder.")
    add("--scopeline-compare", metavar="DIR", help="Compare with the baseline in that folder.")
    add("--scopeline-fail-over", metavar="N%", help="Fail a test that is slower by more.")
    add("--scopeline-seconds", metavar="N", type=float, help="How long each test is timed (1).")
    add("--scopeline-disable", action="store_true", help="Call each function once, untimed.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "scopeline_bench(**options): those of bench.measure()")
    if any(config.getoption(f"scopeline_{name}") for name in ("save", "compare", "fail_over")):
        _session_of(config)


@pytest.fixture
def scopeline_bench(request: pytest.FixtureRequest) -> Bench:
    """`scopeline_bench(fn, *args, **kwargs)` times that call, and returns its result."""
    return _session_of(request.config).bench_for(request.node)


def _session_of(config: pytest.Config) -> Session:
    from pytest_scopeline._session import Session

    session: Session | None = config.pluginmanager.get_plugin(_SESSION)
    if session is None:
        config.pluginmanager.register(session := Session(config), _SESSION)
    return session
