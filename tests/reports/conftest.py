import pytest

from scopeline import perf_guard, scope


@pytest.fixture
def profile(clock, capsys):
    """10 ms, in which every sort key gives another order."""
    with perf_guard("info") as perf:
        clock.advance(500_000)
        with scope("ffn"):
            for duration in 100_000, 100_000, 1_800_000:
                clock.call("gemm", duration)
        with scope("attention"):
            clock.advance(2_500_000)
            for _ in range(4):
                clock.call("gemm", 1_000_000)
            clock.call("softmax", 1_000_000)
    capsys.readouterr()
    return perf.profile
