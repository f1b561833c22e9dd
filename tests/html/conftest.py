import pytest

from scopeline import Profiler, scope
from support.browser import Visitor, chosen_browser
from support.clock import ManualClock

MS = 1_000_000


# Playwright keeps an event loop running on this thread, which no other folder's tests may meet.
@pytest.fixture(scope="module")
def browser():
    with chosen_browser() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    visitor = Visitor(browser)
    yield visitor.open
    for context in browser.contexts:
        context.close()
    assert visitor.faults == []


@pytest.fixture
def show(visit, tmp_path):
    def save_and_visit(profile, **settings):
        profile.save(tmp_path / "report.html")
        return visit(tmp_path / "report.html", **settings)

    return save_and_visit


@pytest.fixture(scope="session")
def profile():
    """200 ms: 10 outside scopes, 20 of loading, and ten steps, of which the seventh is slow."""
    with ManualClock() as clock, Profiler() as profiler:
        clock.call("load", 20 * MS)
        for step in range(10):
            with scope("step"):
                with scope("attention"):
                    clock.call("gemm", 2 * MS)
                    clock.call("softmax", 3 * MS)
                with scope("ffn"):
                    clock.call("gemm", (48 if step == 6 else 8) * MS)
        clock.advance(10 * MS)
    return profiler.profile
