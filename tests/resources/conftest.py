import pytest

from support.peaks import plant_peaks


@pytest.fixture(autouse=True)
def peaks(monkeypatch, tmp_path):
    plant_peaks(monkeypatch, tmp_path / "cache")
