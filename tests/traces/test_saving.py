import asyncio
import gzip
import json
import os
import pickle
import stat
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scopeline import Profiler, compat, load, scope
from support.checks import figures, in_thread, run_python
from support.traces import contents, kernel, mark, read_bytes, read_events, trace, usage_of, x

VERSION_1 = Path(__file__).with_name("fixtures") / "version_1.json"


@pytest.fixture
def recorded(clock):
    async def request():
        with scope("request"):
            clock.call("parse", 50)
            await asyncio.sleep(0)
            clock.call("reply", 50)

    async def serve():
        for _ in range(3):
            await asyncio.gather(request(), request())

    with Profiler(events=16) as profiler, scope("still open"):
        in_thread(clock.call, 'odd "name"\n\ud83d\ude00', 7)
        asyncio.run(serve())
        return profiler.snapshot()


@pytest.fixture
def saved(recorded, tmp_path):
    recorded.save(tmp_path / "saved.json")
    return (tmp_path / "saved.json").read_bytes()


def slices_by_row(file):
    """Fails unless each row nests strictly, with its times read as doubles."""
    rows = defaultdict(list)
    for event in json.loads(file)["traceEvents"]:
        if event["ph"] == "X":
            start, length = round(event["ts"] * 1000), round(event["dur"] * 1000)
            assert max(event["pid"], event["tid"]) < 2**53
            rows[event["pid"], event["tid"]].append((start, start + length))
    for spans in rows.values():
        assert min(spans)[0] >= 0
        assert not any(a < c < b < d for a, b in spans for c, d in spans)
    return [len(spans) for spans in rows.values()]


@pytest.mark.parametrize("name", ["saved.json", "saved.json.gz"])
def test_a_round_trip_loses_nothing(recorded, tmp_path, name):
    recorded.save(tmp_path / name)
    assert recorded.dropped["events"] == 2
    assert contents(load(tmp_path / name)) == contents(recorded)
    assert os.listdir(tmp_path) == [name]
    if name.endswith(".gz"):
        assert "scopeline" in json.loads(gzip.decompress((tmp_path / name).read_bytes()))


def test_a_merged_and_damaged_import_round_trips():
    events = x("a", 5, 5, cat="op"), kernel("k", 6, 9), mark("C", "n", 0, args={"n": 0.1})
    profile = read_bytes(trace(*events)[:-1], trace(*events, distributedInfo={"rank": 1}))
    assert contents(pickle.loads(pickle.dumps(profile))) == contents(profile)


def test_the_json_is_strict(saved):
    json.dumps(json.loads(saved.decode()), allow_nan=False, ensure_ascii=False).encode()
    assert b"\\ud83d" not in saved.replace(b"\\\\", b"")


def test_tasks_get_rows_and_share_them(saved):
    rows = slices_by_row(saved)
    assert sum(rows) == 17
    assert 1 + 2 <= len(rows) < 1 + 6  # a thread, and six tasks of which two run at a time


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 10)), min_size=1, max_size=12))
def test_every_row_nests_strictly(tmp_path, spans):
    profile = read_events(*(x("a", start / 20, length / 20) for start, length in spans))
    profile.save(tmp_path / "saved.json")
    assert sum(slices_by_row((tmp_path / "saved.json").read_bytes())) == len(spans)
    assert contents(load(tmp_path / "saved.json")) == contents(profile)


def test_version_1_still_opens():
    profile = load(VERSION_1)
    assert figures(profile, "calls", "total_ns", "self_ns", "gpu_ns") == {
        "info": (1, 10_000, 7000, None),
        "info/gemm": (2, 3000, 3000, 8000),
        "info/gemm/a\ud800": (1, 0, 0, None),
    }
    assert (profile.wall_ns, profile.clock, profile.dropped) == (10_000, "tsc", {"events": 1})
    assert (profile["info/gemm"].std_ns, profile["info/gemm"].gpu.max_ns) == (500, 5000)
    assert profile.events()[["start_ns", "track", "stream"]].tolist() == [
        (0, 0, None),
        (1000, 1, None),
        (2000, 1, "cuda:0 stream 7"),
        (4000, 0, None),
        (7000, 0, "cuda:0 stream 7"),
    ]
    assert contents(pickle.loads(pickle.dumps(profile))) == contents(profile)
    lean = read_bytes(VERSION_1.read_bytes(), events=False)
    assert usage_of(lean) == usage_of(profile) == [(None, 0, 8000, 2000, None, None, 8000)]


def test_unknown_keys_and_any_order_are_fine(recorded, saved):
    file = json.loads(saved, object_hook=lambda fields: dict(reversed(fields.items())))
    for part in file, file["scopeline"], *file["scopeline"]["entries"], *file["traceEvents"]:
        part["later"] = {"x": [1]}
    assert contents(read_bytes(json.dumps(file, indent=1).encode())) == contents(recorded)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2, and scopeline .* reads up to version 1"),
        ({"version": None}, 'invalid, at "version"'),
        ({"paths": []}, 'invalid, at "entries"'),
        ({"paths": [{"parent": 0}]}, 'invalid, at "paths"'),
        ({"lanes": [{"thread": 9}]}, 'invalid, at "lanes"'),
        ({"wall_ns": "long"}, 'invalid, at "wall_ns"'),
    ],
)
def test_a_newer_or_invalid_header_is_refused(saved, change, message):
    file = json.loads(saved)
    file["scopeline"] |= change
    with pytest.raises(ValueError, match=message):
        read_bytes(json.dumps(file).encode())


def test_a_file_cut_short_or_added_to_keeps_its_statistics(recorded, saved):
    for file, events in (saved[:-9], 16), (saved + saved, 17):
        profile = read_bytes(file)
        assert (profile.rows(), len(profile.events())) == (recorded.rows(), events)
        assert len(profile.warnings) > len(recorded.warnings)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "old.json").write_text("old")
    result = run_python(f"""
        import resource, scopeline
        profile = scopeline.load({str(VERSION_1)!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            profile.save({str(tmp_path / "old.json")!r})
        except OSError as error:
            print(error)
    """)
    assert result.stdout.endswith("old.json'\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.json", "old")]


def test_saving_keeps_links_and_permissions(recorded, tmp_path):
    (tmp_path / "real.json").touch(0o600)
    (tmp_path / "link.json").symlink_to("real.json")
    recorded.save(tmp_path / "link.json")
    assert load(tmp_path / "real.json").rows() == recorded.rows()
    assert stat.S_IMODE((tmp_path / "real.json").stat().st_mode) == 0o600


def test_daemon_threads_may_be_saving_and_loading_at_exit():
    result = run_python(f"""
        import os, threading, time, scopeline
        def work():
            while True:
                scopeline.load({str(VERSION_1)!r}).save(os.devnull)
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
    """)
    assert result.stderr == ""


def test_paddle_profile_path(clock, tmp_path, capsys):
    with compat.profiler("CPU", profile_path=tmp_path / "profile"):
        clock.call("mul", 5)
    assert figures(load(tmp_path / "profile")) == {"mul": (1, 5)}

    for path, error in (3, TypeError), (tmp_path / "no/file", ValueError), (tmp_path, ValueError):
        with pytest.raises(error, match="profile_path"), compat.profiler("CPU", None, path):
            pytest.fail("the block ran")

    (tmp_path / "gone").mkdir()
    with compat.profiler("CPU", profile_path=tmp_path / "gone/profile"):
        (tmp_path / "gone").rmdir()
    assert "was not saved" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["rows.csv", "rows.CSV.gz", "events.parquet", "stacks.folded"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="writes JSON or HTML"):
        read_events(x("a", 0, 1)).save(tmp_path / name)
    assert list(tmp_path.iterdir()) == []
