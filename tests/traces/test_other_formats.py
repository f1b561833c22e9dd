"""A profiler's file that is no Chrome trace is named for what it is."""

import cProfile
import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import scopeline


def refusal(file):
    with pytest.raises(ValueError, match="it is ") as error:
        scopeline.load(file)
    return str(error.value)


@pytest.mark.parametrize("stored", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("start", "command"),
    [
        (b"NVIDIA Tegra Profiler Report 2025@1@3.", "nsys-ui"),
        (b"NVR\0\x02\0\0\0", "ncu --import"),
        (b"\n\xc5\x93\x01\x08\x01\x12\t/host:CPU\x1a", "xprof"),
        (b"\n\x12\x50\x01\x32\x04", "traceconv json"),
        (b'{\n "rocprofiler-sdk-tool": [{"metadata": {}}]}', "rocprofv3"),
        (b'"Kind","Agent_Id","Queue_Id"\n', "rocprofv3"),
        (
            json.dumps({"$schema": "https://www.speedscope.app/file-format-schema.json"}).encode(),
            "speedscope FILE",
        ),
    ],
)
def test_by_its_first_bytes(tmp_path, start, command, stored):
    (file := tmp_path / "profile").write_bytes(stored(start))
    assert command in refusal(file)


def test_cprofile(tmp_path):
    cProfile.run("sorted([2, 1])", file := str(tmp_path / "out.prof"))
    assert "python -m pstats" in refusal(file)


@pytest.mark.parametrize(
    ("table", "words"),
    [("rocpd_op", "rocpd convert"), ("StringIds", "nsys stats"), ("users", "a binary file")],
)
def test_databases(tmp_path, table, words):
    with closing(sqlite3.connect(file := tmp_path / "results.db")) as database:
        database.execute(f"create table {table} (id)")
    assert words in refusal(file)


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_archives(tmp_path, format):
    (tmp_path / "trace.json").write_text("[]")
    archive = shutil.make_archive(tmp_path / "packed", format, tmp_path, "trace.json")
    assert "Unpack it first" in refusal(archive)
