"""Several files in one profile, time ranges, and how busy devices were."""

import json

import pytest

import scopeline
from scopeline._io.reading import read
from support.checks import figures
from support.figures import file_with
from support.traces import (
    counters_of,
    kernel,
    mark,
    microseconds,
    read_bytes,
    read_events,
    trace,
    usage_of,
    x,
)


def rank(number, start=0, length=10):
    events = x("step", start, length), x(f"only {number}", start, 1), kernel("k", start, 2)
    return trace(*events, distributedInfo={"rank": number})


def test_ranks_with_equal_pids_stay_apart_and_walls_add():
    profile = read_bytes(rank(0, 100), rank(1, 103, 30))
    assert (profile.wall_ns, profile["step"].percent) == (40_000, 100)
    assert profile.report().startswith("profile Time line: 40.0us wall, added over 2 recordings\n")
    assert (profile["step"].rank, profile["step/only 1"].rank) == (None, 1)
    steps = [row for row in profile.rows(threads=True) if row.path == "step"]
    assert [(row.rank, row.total_ns) for row in steps] == [(0, 10_000), (1, 30_000)]
    assert [event["start_ns"] for event in profile.events() if event["path"] == "step"] == [0, 3000]
    assert [usage[:3] for usage in profile._data.devices()] == [(0, 0, 2000), (1, 0, 2000)]


def test_runs_start_together_and_each_has_its_own_untracked_time():
    profile = read_bytes(*(trace(x("a", start, 1), x("a", start + 4, 1)) for start in (0, 9000)))
    assert profile.events()["start_ns"].tolist() == [0, 0, 4000, 4000]
    (line,) = (line for line in profile.report().splitlines() if line.startswith("(untracked)"))
    assert line.split()[1] == "6.00us"


def test_a_folder_keeps_good_data_and_names_the_rest(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.json").write_bytes(rank(number))
    (tmp_path / "torn.json").write_bytes(rank(3)[:100])
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "notes.txt").write_text("not read")
    profile = scopeline.load(tmp_path)
    assert profile["step"].calls == 4
    torn, config = profile.warnings
    assert "torn.json: the file is cut short" in torn
    assert "config.json: it is not a Chrome trace" in config
    assert scopeline.load([tmp_path / "0.json", tmp_path / "config.json"]).warnings == (config,)
    with pytest.raises(ValueError, match=r"absent\.json"):
        scopeline.load([tmp_path / "0.json", tmp_path / "absent.json"])


def test_nothing_to_read(tmp_path):
    with pytest.raises(ValueError, match="holds no"):
        scopeline.load(tmp_path)
    with pytest.raises(ValueError, match="at least one"):
        scopeline.load([])
    with pytest.raises(TypeError):
        scopeline.load([3])


def test_progress_counts_stored_bytes(tmp_path):
    size = (tmp_path / "a").write_bytes(rank(0))
    told = []
    read([tmp_path / "a"] * 2, lambda *progress: told.append(progress))
    assert told == [(size, 2 * size), (2 * size, 2 * size)]


def test_device_usage():
    profile = read_events(
        *(kernel("gemm", 0, 10), kernel("ncclDevKernel_AllReduce", 6, 10, stream=8)),
        *(kernel("relu", 20, 5), kernel("gemm", 3, 1, device=1)),
    )
    expected = [(None, 0, 21_000, 4000, 10_000, 6000, 25_000), (None, 1, 1000, 0, None, None, 1000)]
    assert usage_of(profile) == expected
    assert usage_of(scopeline.Profile(profile._data.between(0, None))) == expected  # from events


def test_a_time_range_is_like_a_recording_of_it():
    whole = read_events(
        *(x("root", 0, 100), x("a", 0, 10), x("a", 15, 10), x("b", 30, 5), x("c", 38, 9)),
        *(mark("C", "n", time, args={"n": time}) for time in (1, 2, 30, 50)),
    )
    part = scopeline.Profile(whole._data.between(20_000, 40_000))
    assert microseconds(part) == {
        "root": (0, 20, 8),
        "root/a": (1, 5, 5),
        "root/b": (1, 5, 5),
        "root/c": (0, 2, 2),
    }
    assert (part.wall_ns, part["root/c"].open) == (20_000, 1)
    assert (part["root/a"].min_ns, part["root/a"].mean_ns) == (10_000, 10_000)
    assert part.events()["start_ns"].tolist() == [0, 0, 10_000, 18_000]
    assert counters_of(part) == [("n", [(0, 2), (10_000, 30)])]
    assert figures(scopeline.Profile(whole._data.between(0, None))) == figures(whole)
    with pytest.raises(ValueError, match="end after it starts"):
        whole._data.between(5, 5)


def test_a_warning_in_several_files_is_given_once_with_their_number():
    (warning,) = read_bytes(*[rank(0)[:-1]] * 3).warnings
    assert warning.startswith("In each of 3 files: ")


def test_a_time_range_keeps_siblings_apart_and_open_slices_open():
    whole = read_events(
        x("root", 0, 100), x("a", 10, 30), x("b", 20, 40), mark("B", "hung", 0, tid=2)
    )
    part = scopeline.Profile(whole._data.between(25_000, 35_000))
    assert (part["root/a"].self_ns, part["root/b"].self_ns, part["root"].self_ns) == (
        10_000,
        10_000,
        0,
    )
    hung = scopeline.Profile(whole._data.between(0, None))["hung"]
    assert (hung.calls, hung.open) == (0, 1)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("ncclDevKernel", 4000),
        ("oneShotAllReduce", 4000),
        ("do_all_gather", 4000),
        ("small_reduce", None),
        ("syncclock", None),
    ],
)
def test_communication_is_known_by_whole_words(name, time):
    assert read_events(kernel(name, 0, 4))._data.devices()[0][4] == time


@pytest.mark.parametrize("calls", [1, 2**19, 2**20 - 1, 2**20, 2**40 - 1, 2**50 + 2**39 + 7])
def test_histograms_add_up_exactly_at_any_count(tmp_path, calls):
    saved = json.loads(file_with({"step": (1, [])}))
    finished = saved["scopeline"]["entries"][0]["measure"]["finished"]
    finished |= {"calls": 9 * calls + 1, "max_ns": 2**20}
    finished["histogram"] = [[16, calls], [160, 8 * calls], [320, 1]]
    spaced, tight = (json.dumps(saved, separators=(comma, ":")).encode() for comma in (", ", ","))
    merged = read_bytes(spaced, tight)
    merged.save(tmp_path / "merged.json")
    entries = json.loads((tmp_path / "merged.json").read_text())["scopeline"]["entries"]
    assert [one["measure"]["finished"]["histogram"] for one in entries] == [
        finished["histogram"]
    ] * 2
    assert merged["step"].p50_ns == pytest.approx(2**9, rel=0.05)
