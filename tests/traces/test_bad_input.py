import gzip
import io
import json
import random

import pytest

import scopeline
from scopeline._io.reading import UnreadableFile, read
from support.checks import ROOT
from support.traces import read_bytes, read_events, trace, x

A, B, C = (json.dumps(x(name, at, 1, args={"k": [{}]})).encode() for at, name in enumerate("abc"))


def test_a_file_cut_anywhere_gives_its_whole_events():
    file = b'{"traceEvents": [%s, %s, %s], "unit": "ms"}' % (A, B, C)
    for size in range(file.index(A) + len(A), len(file)):
        profile = read_bytes(file[:size])
        assert len(profile.rows()) == sum(event in file[:size] for event in (A, B, C))
        (warning,) = profile.warnings
        assert f"cut short at byte {size}." in warning


@pytest.mark.parametrize(
    ("file", "warning", "lost"),
    [
        (b"[,%s,,%s,]" % (A, C), "stray or missing at byte 1 and in 2 other places", 0),
        (b"[%s\n%s]" % (A, C), f"stray or missing at byte {len(A) + 2}", 0),
        (b'{"traceEvents":[%s]},%s]}' % (A, C), "follows the end", 0),
        (b'{"traceEvents":[%s]}{"traceEvents":[%s]}' % (A, C), "follows the end", 0),
        (b"[%s,%s,%s]" % (A, B.replace(b'"b"', b'"b"b"'), C), f"at byte {len(A) + 25}", 1),
        (b"[%s,%s%s]" % (A, B[:23], C), "damaged", 1),
        (b"[%s,%s%s]" % (A, B[: B.index(b'{"k"')], C), "damaged", 1),
        (b"[%s,%s%s]" % (A, bytes(5000), C), f"damaged at byte {len(A) + 2}", 1),
        (b'{"name": "x"y", "traceEvents":[%s,%s]}' % (A, C), "damaged at byte 12", 1),
    ],
    ids=range(9),
)
def test_damage_costs_only_the_events_that_it_touches(file, warning, lost):
    profile = read_bytes(file)
    assert list(profile) == ["a", "c"]
    assert warning in profile.warnings[0]
    assert profile.dropped["damaged"] == lost


def test_empty_and_unknown_events_are_no_damage():
    profile = read_events({}, x("a", 0, 1), {"ph": "i", "ts": 9}, {"ph": 3}, {})
    assert (list(profile), profile.warnings) == (["a"], ())


@pytest.mark.parametrize("time", [None, "soon", "1,5", float("nan"), 1e30, [], 2**63])
def test_an_event_with_no_valid_time_is_counted(time):
    profile = read_events(x("a", 0, 1), x("b", time, 1))
    assert (list(profile), profile.dropped) == (["a"], {"invalid": 1})


def test_a_name_that_is_not_utf8_is_spelled_out():
    assert list(read_bytes(b"[%s]" % A.replace(b'"a"', b'"caf\xe9"'))) == ["caf\\xe9"]


def test_damaged_gzip_gives_what_can_be_unpacked():
    packed = gzip.compress(trace(*(x(str(at), at, 1) for at in range(1000))))
    profile = read_bytes(packed[: len(packed) // 2])
    assert 300 < len(profile.rows()) < 700
    assert "gzip data is cut short" in profile.warnings[-1]

    profile = read_bytes(packed[:-8] + bytes(8))
    assert len(profile.rows()) == 1000
    assert "gzip data is corrupt" in profile.warnings[-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b" \r\n", "empty"),
        (gzip.compress(b""), "empty"),
        (b"\x1f\x8b" + b"junk" * 9, "gzip data is corrupt"),
        (random.Random(0).randbytes(9999), "binary"),
        (b"\x0a\x5b\x32\x4e\x0a\x09\x08\x06\x10" * 99, "protobuf"),
        (b"name,time\na,1\n", "not JSON"),
        (b'{"name": "a package", "version": 2}', "not a Chrome trace"),
        (b"[1, 2, 3]", "not a Chrome trace"),
        (trace(), "no timed slices"),
        (trace(samples=[], stackFrames={}), "only sampled stacks"),
        (trace(x("a", 1.7e18, 1)), "no valid time in microseconds"),
        (b'{"traceEvents": [{"ph"', "cut short at byte 22"),
        (trace(*[x("a", 0, 4e15)] * 3), "limit of 146 years"),
        (b'[{"args":' + b"[" * 100_000, "limit of 512 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gives_one_line(tmp_path, content, cause):
    path = tmp_path / "file.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UnreadableFile, match=cause) as error:
        scopeline.load(path)
    assert str(error.value).startswith(f"{path}: ")
    assert "\n" not in str(error.value)


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self.rest, self.repeated = io.BytesIO(start), repeated

    def readinto(self, buffer):
        while not (size := self.rest.readinto(buffer)):
            self.rest = io.BytesIO(self.repeated)
        return size


def test_an_endless_value_is_refused():
    with pytest.raises(UnreadableFile, match="bytes in one value"):
        read([Endless(b'[{"name":"', b"a" * 2**20)])


def test_an_endless_gzip_bomb_is_refused():
    with pytest.raises(UnreadableFile, match="200 times its size"):
        read([Endless(gzip.compress(b"["), gzip.compress(b" " * 2**22))])


def test_endless_text_that_is_no_json_is_refused():
    with pytest.raises(UnreadableFile, match="not JSON"):
        read([Endless(b"", b"yes\n")])


def test_recovery_is_not_quadratic():
    with pytest.raises(UnreadableFile, match="too damaged"):
        read_bytes(b"[" + b'{"a":' * 500 + b'"' + b"a" * 2**20)


def test_events_with_no_list_around_them_are_refused():
    lines = "\n".join(json.dumps(x(name, 0, 1)) for name in "abc")
    with pytest.raises(ValueError, match="bare event"):
        read_bytes(lines.encode())


def test_damaged_statistics_are_named():
    saved = (ROOT / "tests/traces/fixtures/version_1.json").read_bytes()
    damaged = read_bytes(saved.replace(b'"entries":', b'"entries"#'))
    assert any("saved statistics are damaged" in warning for warning in damaged.warnings)
    for broken in saved[:100], saved.replace(b'"entries":', b'"entires":'):
        with pytest.raises(ValueError, match="saved statistics are"):
            read_bytes(broken)
