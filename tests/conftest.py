import os

import pytest
from hypothesis import HealthCheck, settings

from scopeline import Profiler, scope
from support.clock import ManualClock

# Beside other tests, idle OpenMP threads spin and slow everything down.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def clock():
    with ManualClock() as manual:
        yield manual


@pytest.fixture(autouse=True)
def nothing_left_recording():
    yield
    # In a recording that a test left open, this would be a window that sees the scope as open.
    with scope("left recording"), Profiler() as probe:
        pass
    assert probe.profile.rows() == []
