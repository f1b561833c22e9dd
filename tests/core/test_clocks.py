import platform
import time

import pytest

from scopeline import Profiler, scope
from support.checks import figures
from support.clock import ManualClock, use_clock
from support.controls import trusts_counter

KERNEL_SOURCE = b"tsc" if platform.machine() == "x86_64" else b"arch_sys_counter"


def test_the_counter_is_trusted_only_where_the_kernel_trusts_it():
    assert trusts_counter(True, KERNEL_SOURCE)
    assert not trusts_counter(False, KERNEL_SOURCE)
    for source in b"hpet", b"xen", b"":
        assert not trusts_counter(True, source)


@pytest.mark.parametrize("name", ["default", "monotonic"])
def test_a_scope_lies_between_readings_of_an_independent_clock(name):
    use_clock(name)
    try:
        with Profiler() as profiler:
            before = time.perf_counter_ns()
            with scope("a"):
                start = time.perf_counter_ns()
                time.sleep(0.02)
                end = time.perf_counter_ns()
            after = time.perf_counter_ns()
    finally:
        use_clock("default")
    assert 0.999 * (end - start) <= profiler.profile["a"].total_ns <= 1.001 * (after - before)
    assert profiler.profile.clock in {"default": ("tsc", "cntvct", "monotonic")}.get(name, [name])


def test_a_clock_that_jumps_back_never_gives_negative_time(clock):
    with Profiler() as profiler:
        clock.call("a", 10)
        clock.call("a", -1000)
        with scope("open"):
            clock.advance(-5)
            profile = profiler.snapshot()
    assert figures(profile, "calls", "total_ns", "min_ns") == {
        "a": (2, 10, 0),
        "open": (0, 0, None),
    }
    assert profile.wall_ns == 0
    assert profile.dropped == {"clock": 1}


@pytest.mark.parametrize(("step", "warns"), [(2000, True), (20, False)])
def test_a_slow_clock_is_noticed(step, warns):
    with ManualClock(step), Profiler() as profiler:
        pass
    assert ("a reading takes 2.00us" in profiler.profile.report()) == warns
    assert len(profiler.profile.warnings) == warns
