from dataclasses import replace

import numpy as np
import pytest

from scopeline.bench import measure, sweep
from scopeline.bench._results_file import load
from scopeline.bench.layers import Architecture, Layer
from scopeline.bench.layers._kinds import KINDS, Call


@pytest.fixture(autouse=True)
def small_peak(monkeypatch):
    monkeypatch.setattr("scopeline.bench._peak._SIZES", {"cpu": (256,)})


def product(rows, side=1024):
    left, weights = np.ones((rows, side), np.float32), np.ones((side, side), np.float32)
    return lambda: left @ weights


def test_one_row_is_bound_by_bandwidth_and_many_by_compute(tmp_path):
    result = sweep(
        product,
        {"rows": [1, 512]},
        seconds=0.02,
        threads=1,
        flops=lambda rows: 2 * rows * 1024**2,
        bytes=lambda rows: 4 * 1024 * (1024 + 2 * rows),
    )
    one, many = result
    assert (one.bound, many.bound) == ("bandwidth", "compute")
    assert one.percent_of_peak == 100 * one.gbytes_per_second / one.peak_gbytes_per_second
    assert many.percent_of_peak == 100 * many.gflops / many.peak_gflops
    assert f"b{one.percent_of_peak:.0f}%" in str(result)
    result.save(tmp_path / "sweep.jsonl")
    assert list(load(tmp_path / "sweep.jsonl")) == [one, many]


def test_bytes_alone_give_a_share_but_no_verdict():
    result = measure(product(1, 64), seconds=0.005, threads=1, bytes=16e3)
    assert (result.bytes, result.bound, result.gflops) == (16_000, None, None)
    assert result.gbytes_per_second == 16_000 / result.median_ns
    assert "b bandwidth" in str(result)
    assert replace(result, bytes=None).percent_of_peak is None
    with pytest.raises(ValueError, match="bytes"):
        measure(product(1, 64), bytes=-1)


def test_a_decode_step_moves_its_matrices_and_its_cache():
    sizes = Architecture(hidden=64, heads=4, kv_heads=2, ffn=96, activation="swiglu")
    matrices = sum(one.size for one in Layer(sizes).weights.values() if one.ndim == 2)
    cache, ends = 2 * 3 * 2 * 100 * 16, 2 * 3 * 64
    assert Call(KINDS["decode"], 3, 100, 0).moved_values(sizes) == matrices + cache + ends
