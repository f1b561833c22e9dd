import pytest

from scopeline.torch._flops.counter import detour_cost
from support.peaks import plant_peaks


@pytest.fixture(autouse=True)
def peaks(monkeypatch, tmp_path):
    plant_peaks(monkeypatch, tmp_path / "cache")


@pytest.fixture(autouse=True)
def _own_clock():
    """The cost is in the ticks of one clock, and some tests use another."""
    detour_cost.cache_clear()
