"""Reading on several threads gives what one thread gives."""

import gzip
import json
import random
import threading

import pytest

import scopeline
from scopeline import Profile
from scopeline._io import spreading
from scopeline._io.reading import read
from scopeline._native import Reader
from support.checks import run_python
from support.traces import kernel, launch, mark, x

# What could be taken for the start of an event.
DECOYS = [x("decoy", 0, 1)] * 3, '}, {"ph": "X", "name": "decoy", "ts": 1, "dur": 1}, {' * 3


def long_trace(seed, count=6000):
    draw = random.Random(seed)
    events = []
    for at in range(0, 10 * count, 10):
        shapes = {"Input type": ["float"], "Input Dims": [[draw.randrange(9), 2]]}
        events += draw.choices(
            [
                [x(f"op {draw.randrange(300)}", at, 5, args=shapes)],
                [x("op", at, 5), launch(at + 1, at), kernel("gemm", at + 2, 3, at)],
                [x("op", at, 5, args={"inner": draw.choice(DECOYS)})],
                [mark("i", "instant", at)],
                [mark("B", "begun", at), mark("E", "begun", at + 2)],
                [x("untimed", "never", 1), mark("C", "n", at, args={"n": at})],
            ],
            [500, 100, 100, 50, 1, 1],
        )[0]
    return json.dumps({"traceEvents": events}, indent=draw.choice([None, 1])).encode()


def damaged(file, seed):
    draw = random.Random(seed)
    for _ in range(20):
        at = draw.randrange(len(file) // 2, len(file))
        file = file[:at] + draw.choice([b"", b'"', b"\0", b",", b"{"]) + file[at + 9 :]
    return file[: -draw.randrange(1, 500)]


def saved(profile, folder):
    profile.save(folder / "saved.out")
    return (folder / "saved.out").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_helpers_change_nothing(tmp_path, seed):
    file = long_trace(seed) if seed % 2 else damaged(long_trace(seed), seed)

    def outcome(helpers, size):
        reader = Reader(True)
        reader.begin("file", helpers)
        for at in range(0, len(file), size):
            reader.feed(file[at : at + size])
        reader.end()
        return saved(Profile(reader.merge()), tmp_path)

    alone = outcome(0, len(file))
    assert [outcome(1, 30_000), outcome(3, 997), outcome(2, 4096)] == [alone] * 3


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "ranks").mkdir()
    for number in range(40):
        file = gzip.compress(long_trace(number, 200))
        spoilt = {7: b"no trace", 9: file[:-300]}.get(number, file)
        (folder / f"{number}.json.gz").write_bytes(spoilt)
    return folder


def test_a_row_so_long_that_it_is_freed_as_it_is_nested(tmp_path):
    count = 1_100_000
    event = '{"ph":"X","name":"a","pid":1,"tid":1,"ts":%d,"dur":%d}'
    text = ",".join(event % (10 * at, 1 + at % 5) for at in range(count))
    (file := tmp_path / "long.json").write_text(f"[{text}]")
    profile = scopeline.load(file)
    assert (profile["a"].calls, profile["a"].total_ns) == (count, 3000 * count)
    assert profile.events()["start_ns"].tolist() == list(range(0, 10_000 * count, 10_000))


def test_a_folder_reads_alike_on_any_number_of_cores(folder, tmp_path, monkeypatch):
    def on(cores):
        monkeypatch.setattr(spreading, "usable_cores", lambda: cores)
        seen = []
        profile = Profile(read([folder], lambda done, total: seen.append((done, total))))
        assert seen[-1][0] == seen[-1][1]
        return profile

    assert "7.json.gz: it is not JSON" in "".join(on(4).warnings)
    assert saved(on(1), tmp_path) == saved(on(2), tmp_path) == saved(on(64), tmp_path)


def test_an_error_on_any_thread_ends_them_all(folder, monkeypatch):
    monkeypatch.setattr(spreading, "usable_cores", lambda: 4)
    before = threading.active_count()

    def progress(done, total):
        if done > total / 2:
            raise MemoryError

    with pytest.raises(MemoryError):
        read([folder], progress)
    assert threading.active_count() == before


def test_a_folder_can_be_read_as_the_program_exits(folder):
    load = f"print(len(scopeline.load({str(folder)!r}).rows()))"
    done = run_python(f"import atexit, scopeline; atexit.register(lambda: {load})")
    assert int(done.stdout) == len(scopeline.load(folder).rows())


@pytest.mark.parametrize("spoil", [lambda file: file[:-20_000], lambda file: file[:-8] + b"\0" * 8])
def test_damaged_gzip_gives_all_that_zlib_can_unpack(tmp_path, spoil):
    (packed := tmp_path / "packed.gz").write_bytes(spoil(gzip.compress(long_trace(1))))
    text = b""
    with gzip.open(packed) as file, pytest.raises((EOFError, OSError)):  # noqa: PT012
        while True:
            text += file.read1()
    (plain := tmp_path / "plain.json").write_bytes(text)
    assert len(scopeline.load(packed).events()) == len(scopeline.load(plain).events()) > 3000
