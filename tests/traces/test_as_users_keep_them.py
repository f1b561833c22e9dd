"""Traces that were copied, or rewritten by another tool."""

import gzip
import json

import scopeline
from support.traces import kernel, launch, microseconds, read_bytes, trace, x

STEPS = [x("step", 10 * at, 7) for at in range(20)]


def test_a_folder_has_traces_that_were_packed_under_a_short_name(tmp_path):
    for rank, name in enumerate(["0.json.gz", "rank1.gz", "source.tar.gz"]):
        (tmp_path / name).write_bytes(gzip.compress(trace(*STEPS, distributedInfo={"rank": rank})))
    profile = scopeline.load(tmp_path)
    assert (profile["step"].calls, profile.warnings) == (40, ())


def test_a_copy_in_a_folder_counts_once(tmp_path):
    for rank in 0, 1:
        file = trace(*STEPS, distributedInfo={"rank": rank})
        (tmp_path / f"{rank}.json.gz").write_bytes(gzip.compress(file))
    clean = scopeline.load(tmp_path)
    assert (clean["step"].calls, clean.warnings) == (40, ())

    (tmp_path / "1.json").write_bytes(file)
    scopeline.load(tmp_path / "0.json.gz").save(tmp_path / "exported.json")
    profile = scopeline.load(tmp_path)
    assert microseconds(profile) == microseconds(clean)
    assert "Skipped 2 of the files" in profile.warnings[0]
    assert scopeline.load([tmp_path / "1.json"] * 2)["step"].calls == 40


def test_whole_numbers_with_a_point():
    work = x("op", 0, 9), launch(1, 4), kernel("gemm", 3, 5, 4, device=1)
    file = trace(*work, distributedInfo={"rank": 3})
    profile = read_bytes(json.dumps(json.loads(file, parse_int=float)).encode())
    assert profile["op"].gpu_ns == 5000
    assert [device[:2] for device in profile._data.devices()] == [(3, 1)]
