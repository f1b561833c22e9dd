"""What a page keeps of a profile that is too large for it."""

import dataclasses
import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scopeline import Profiler, scope
from scopeline._report.html.budget import FILE
from scopeline._report.html.profile_page import profile_page
from support.browser import details_of, names_in, payload_of
from support.traces import kernel, launch, mark, read_events, x


def page_within(profile, **limits):
    return profile_page(profile._data, budget=dataclasses.replace(FILE, **limits))


def slices_of(html):
    """(start, end, calls, name or None)"""
    payload = payload_of(html)
    return [
        (start, start + length, calls, payload["paths"][str(path)][1] if path >= 0 else None)
        for lane in payload["lanes"]
        for level in lane["levels"]
        for start, length, calls, path in zip(
            np.cumsum(level["starts"]),
            *(level[key] for key in ("durations", "calls", "paths")),
            strict=True,
        )
    ]


def test_ten_thousand_paths_and_more_events_than_fit(show, tmp_path, clock):
    numbers = random.Random(0)
    names = [f"operator_{number}" for number in range(99)]
    with Profiler(events=300_000) as profiler:
        for call in range(3000):
            with scope(f"block_{call % 100}"):
                for name in names:
                    clock.call(name, int(numbers.lognormvariate(9, 1)))
    assert (len(profiler.profile.rows()), profiler.profile.dropped) == (10_000, {})

    page = show(profiler.profile)
    file = tmp_path / "report.html"
    assert file.stat().st_size < 10_000_000
    assert sum(calls for _, _, calls, _ in slices_of(file.read_text())) == 300_000
    assert "of 300,000 calls" in page.text_content(".thinned")
    page.click("#unfold")
    assert page.get_attribute("#table", "aria-rowcount") == "10001"
    page.press("#table", "End")
    assert names_in(page)[-1] == details_of(page)["name"] == profiler.profile.rows()[-1].name
    page.fill("#search", "block_57/operator_98")
    assert names_in(page) == ["block_57", "operator_98"]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), *[st.integers(0, 10**6)] * 2), min_size=1),
    st.integers(1, 20),
)
def test_blocks_cover_exactly_the_calls_that_they_count(calls, most):
    events, now = [], 0
    for name, gap, length in calls:
        events.append(x(name, now + gap, length + 1))
        now += gap + length + 1
    profile = read_events(*events)
    html = page_within(profile, slices=most)
    slices, left = slices_of(html), profile.events()
    assert len(slices) <= most
    assert ("drawn as one block" in html) == (len(calls) > most)
    for start, end, count, name in slices:
        block, left = left[:count], left[count:]
        assert (start, end) == (
            block["start_ns"][0],
            block["start_ns"][-1] + block["duration_ns"][-1],
        )
        assert name == (block["path"][0] if len(set(block["path"])) == 1 else None)
    assert len(left) == 0


def test_folded_rows_keep_their_time(visit, tmp_path):
    profile = read_events(x("all", 0, 100), *(x(f"op{at}", 10 * at, 10 - at) for at in range(10)))
    (tmp_path / "report.html").write_text(page_within(profile, rows=3))
    page = visit(tmp_path / "report.html")
    assert "8 are folded" in page.text_content(".thinned")
    assert names_in(page) == ["all", "(8 more)", "op0", "op1"]
    page.click("#table-body >> text=(8 more)")
    assert details_of(page)["total"] == "36.0us"


def test_lanes_depth_and_names_have_limits_that_are_told():
    nested = [x("deep", at, 100 - 2 * at, tid=1) for at in range(5)]
    profile = read_events(*nested, x("idle", 0, 1, tid=2), x("busy" * 3, 0, 50, tid=3))
    html = page_within(profile, lanes=2, depth=3, name_length=8)
    assert [name for *_, name in slices_of(html)] == ["deep"] * 3 + ["busybusy…"]
    for note in "2 busiest of 3 lanes", "2 calls more than 3 deep", "after 8 characters":
        assert note in html


def test_a_thinned_counter_keeps_its_spikes():
    values = [{137: 900, 601: -900}.get(at, at % 7) for at in range(1000)]
    samples = [mark("C", "bytes", at, args={"value": value}) for at, value in enumerate(values)]
    other = mark("C", "other", 0, args={"value": 1})
    html = page_within(read_events(x("a", 0, 1000), *samples, other), samples=40, counters=1)
    (counter,) = payload_of(html)["counters"]
    kept = dict(zip(counter["times"], counter["values"], strict=True))
    assert len(kept) <= 40
    assert (kept[137_000], kept[601_000], kept[999_000]) == (900, -900, values[-1])
    assert "peaks and troughs of 1 counter" in html
    assert "first 1 of 2 counters" in html


def test_events_that_left_the_buffer_are_told(clock):
    with Profiler(events=16) as profiler:
        for _ in range(100):
            clock.call("a", 1)
    assert "<b>Lost</b> 84 " in page_within(profiler.profile)


def test_launches_past_the_limit_are_told():
    launched = [x("mm", 0, 9), launch(1, 1), launch(2, 2)]
    profile = read_events(*launched, kernel("small", 10, 1, 1), kernel("large", 20, 5, 2))
    html = page_within(profile, launches=1)
    assert [pair[2:] for pair in payload_of(html)["launches"]] == [["mm", 1, 5000]]
    assert "the 1 largest of 2 pairs" in html
