"""The scanner against Python's json and decimal, however the bytes are split."""

import gzip
import json
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scopeline import Profile
from scopeline._native import Reader
from support.traces import contents, read_bytes, trace, x

TEXT = st.text(st.characters() | st.sampled_from('"\\{}[],:\n\ud800'), max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda value: st.lists(value, max_size=3) | st.dictionaries(TEXT, value, max_size=3),
    max_leaves=5,
)


@st.composite
def files(draw):
    events = []
    for at in range(draw(st.integers(1, 3))):
        event = x("n" + draw(TEXT), 1000 * at, draw(st.integers(0, 999)), args=draw(VALUES))
        events.append(dict(draw(st.permutations(list(event.items())))))
    members = draw(st.permutations([("traceEvents", events), ("other", draw(VALUES)), ("n", 12)]))
    text = json.dumps(
        draw(st.sampled_from([events, dict(members)])),
        indent=draw(st.sampled_from([None, 0, 2, "\t"])),
        ensure_ascii=draw(st.booleans()),
    )
    return text.encode("utf-8", "surrogatepass")


def slices(profile):
    return profile.events()[["path", "start_ns", "duration_ns"]].tolist()


def outcome(*pieces):
    reader = Reader(True)
    reader.begin("file")
    try:
        for piece in pieces:
            reader.feed(piece)
        reader.end()
    except ValueError as error:
        return str(error)
    profile = Profile(reader.merge())
    return slices(profile), profile.warnings


@settings(max_examples=30)
@given(files())
def test_agrees_with_json_at_every_split(file):
    parsed = json.loads(file)
    events = parsed["traceEvents"] if isinstance(parsed, dict) else parsed
    expected = [(event["name"], 1000 * event["ts"], 1000 * event["dur"]) for event in events], ()
    for at in range(len(file)):
        assert outcome(file[:at], file[at:]) == expected
    assert outcome(*(bytes([byte]) for byte in file)) == expected


@settings(max_examples=100)
@given(files(), st.data())
def test_splitting_changes_nothing_in_a_damaged_file(file, data):
    at = data.draw(st.integers(4, len(file)))
    junk = data.draw(st.text('"\\{}[],: \0a1', max_size=3)).encode()
    damaged = file[:at] + junk + file[at + data.draw(st.integers(0, 9)) :]
    assert outcome(*(bytes([byte]) for byte in damaged)) == outcome(damaged)


@settings(max_examples=150)
@given(
    st.from_regex(r"-?[0-9]{1,12}(\.[0-9]{1,20})?([eE][+-]?[0-2])?", fullmatch=True), st.booleans()
)
def test_times_are_exact(time, quoted):
    value = f'"{time}"' if quoted else time
    file = f'[{{"ph":"X","name":"a","ts":-1e15,"dur":0}},{{"ph":"X","ts":{value},"dur":0}}]'
    expected = int(Decimal(time).quantize(Decimal("0.001"), ROUND_HALF_UP) * 1000)
    assert read_bytes(file.encode()).wall_ns == 10**18 + expected


@pytest.mark.parametrize("decimals", ["", ".5", ".05", ".999", ".9995"])
def test_times_of_every_length_are_exact(decimals):
    for digits in range(1, 17):
        time = "1234567890123456"[:digits] + decimals
        file = f'[{{"ph":"X","name":"a","ts":0,"dur":{time}}}]'
        expected = Decimal(time).quantize(Decimal("0.001"), ROUND_HALF_UP) * 1000
        assert read_bytes(file.encode()).wall_ns == expected


@pytest.mark.parametrize("time", ["1x", "1.2x", "x23456789.5", "1234x6789", "1.2.3", "9" * 16])
def test_a_time_that_is_no_number_or_too_late_is_counted(time):
    file = f'[{{"ph":"X","name":"a","ts":0,"dur":1}},{{"ph":"X","name":"b","ts":{time},"dur":1}}]'
    profile = read_bytes(file.encode())
    assert (list(profile), profile.dropped) == (["a"], {"invalid": 1})


def test_epoch_times_invent_no_overlap():
    file = b"""[{"ph":"X","name":"a","ts":1751410836000000.001,"dur":0.050},
                {"ph":"X","name":"b","ts":1751410836000000.051,"dur":0.050}]"""
    assert slices(read_bytes(file)) == [("a", 0, 50), ("b", 50, 50)]


def test_escapes_in_keys_and_unknown_escapes():
    file = rb'[{"p\u0068":"X","name":"C:\Users\x \ud83d\ude00\/","ts":0,"dur":1}]'
    assert list(read_bytes(file)) == ["C:\\Users\\x \U0001f600/"]


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends(encoding, packed):
    events = [x("größe 矩阵 " + "a\U0001f600" * 9999, 0, 2)]  # chunks end inside its letters
    text = json.dumps(events, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    profile = read_bytes(packed(text.encode(encoding)))
    assert contents(profile) == contents(read_bytes(trace(*events)))


def test_gzip_members_are_joined():
    file = trace(x("a", 0, 1), x("b", 1, 1))
    members = gzip.compress(file[:30]) + gzip.compress(file[30:])
    assert contents(read_bytes(members)) == contents(read_bytes(file))
