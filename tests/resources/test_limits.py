"""How near the hardware each layer runs."""

import json
import os

import pytest
import torch
from torch import nn

import scopeline
from models.nets import view_rows
from scopeline import Profiler
from scopeline._model.gpu_peaks import published_peak
from scopeline.torch import observe
from support import peaks as planted
from support.command import report
from support.command import scopeline as command

MS = 1_000_000
TRAINING = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU())
for _ in range(20):
    model(torch.ones(256, 256)).sum().backward()
"""


class Paced(nn.Linear):
    def __init__(self, clock, milliseconds):
        super().__init__(100, 100, bias=False)
        self._spend = lambda: clock.advance(milliseconds * MS)

    def forward(self, x):
        self._spend()
        return super().forward(x)


def recorded(clock, rows, milliseconds, dtype=torch.float32):
    model = Paced(clock, milliseconds).to(dtype)
    with observe(model), Profiler(flops=True) as profiler, torch.no_grad():
        for _ in range(5):
            model(torch.ones(rows, 100, dtype=dtype))
            clock.advance(milliseconds * MS)
            profiler.step()
    return profiler.profile


def test_a_large_product_is_bound_by_compute(clock):
    profile = recorded(clock, 1000, 40)
    work = view_rows(profile, "layers")[0]["work"]
    assert (work["flops"], work["bytes"]) == (5 * 2e7, 5 * 4 * (2 * 100_000 + 10_000))
    assert work["flops_per_second"] == pytest.approx(planted.FLOPS / 2)
    assert (work["bound"], work["percent_of_bound"]) == ("compute", pytest.approx(50))
    for view in "layers", "findings":
        assert "Model FLOPs utilisation is 25%: 250MFLOP/s" in profile.report(view)


def test_a_decode_step_is_bound_by_bandwidth(clock):
    work = view_rows(recorded(clock, 1, 1), "layers")[0]["work"]
    assert work["bytes_per_second"] == pytest.approx(40_800 * 1000)
    assert (work["bound"], work["percent_of_bound"]) == ("bandwidth", pytest.approx(40.8))


def test_each_dtype_has_its_own_peak(clock):
    work = view_rows(recorded(clock, 1000, 40, torch.bfloat16), "layers")[0]["work"]
    assert work["percent_of_bound"] == pytest.approx(12.5)


def test_a_lookup_moves_only_the_rows_that_it_reads():
    model = nn.Embedding(10_000, 16)
    with observe(model), Profiler(flops=True) as profiler:
        model(torch.zeros(8, dtype=torch.int64))
    work = view_rows(profiler.profile, "layers")[0]["work"]
    assert (work["flops"], work["bytes"]) == (None, 2 * 8 * 16 * 4 + 8 * 8)


def edited(profile, file, change):
    profile.save(file)
    file.write_text(change(file.read_text()))
    return scopeline.load(file)


def test_another_machine_uses_the_peaks_in_the_file_and_never_its_own(clock, tmp_path):
    profile, file = recorded(clock, 1000, 40), tmp_path / "a.json"
    (name,) = (
        name for group, name, _ in profile._data.resources()[0].figures if group == "_threads"
    )
    moved = edited(profile, file, lambda text: text.replace(name, "Another CPU"))
    assert view_rows(moved, "layers")[0]["work"]["percent_of_bound"] == pytest.approx(50)
    bare = edited(moved, file, lambda text: text.replace('"_peaks"', '"_peaks?"'))
    assert view_rows(bare, "layers")[0]["work"]["bound"] is None
    assert "There is no peak for float32 on cpu" in bare.report("layers")


def test_host_time_gives_no_rate_for_a_gpu(clock, tmp_path):
    def on_gpu(text):
        return text.replace(" on cpu", " on NVIDIA H200").replace(
            '"name":"cpu"', '"name":"NVIDIA H200"'
        )

    profile = edited(recorded(clock, 1000, 40), tmp_path / "a.json", on_gpu)
    work = view_rows(profile, "layers")[0]["work"]
    assert (work["flops"], work["flops_per_second"], work["bound"]) == (1e8, None, None)
    assert "67T float32 on NVIDIA H200" in " ".join(profile.report("layers").split())


def test_published_peaks_are_dense_and_only_for_whole_devices():
    assert published_peak("NVIDIA H100 80GB HBM3", "bfloat16") == 989.5e12
    assert published_peak("NVIDIA A100-SXM4-80GB", "bytes") == 2039e9
    assert published_peak("NVIDIA A100-SXM4-80GB MIG 1g.10gb", "bfloat16") is None
    assert published_peak("NVIDIA A10G", "float16") is None
    assert published_peak("Tesla T4", "bfloat16") is None


def test_peaks_are_never_measured_beside_the_job(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    model = nn.Linear(8, 8).double()
    with observe(model), Profiler(flops=True) as profiler:
        model(torch.ones(4, 8).double())
        assert "only once the job has ended" in " ".join(profiler.profile.report("layers").split())
    assert not (tmp_path / "empty").exists()


def test_peaks_are_measured_after_an_unedited_job(tmp_path):
    (script := tmp_path / "train.py").write_text(TRAINING)
    cache = tmp_path / "empty"
    env = os.environ | {"XDG_CACHE_HOME": str(cache)}
    screen = " ".join(
        command("run", "--flops", "-o", tmp_path / "out", script, env=env).stderr.split()
    )
    assert (
        report(tmp_path / "out", "--view", "layers")["rows"][0]["forward"]["flops"]
        == 20 * 2 * 256**3
    )
    if "too busy" in screen:
        pytest.skip("other programs were using the cores")
    (file,) = cache.glob("scopeline/*.json")
    peaks = json.loads(file.read_text())
    assert 1e9 < peaks["float32"] < 1e13
    assert 1e9 < peaks["bytes"] < 1e12
    assert "Model FLOPs utilisation is" in screen
