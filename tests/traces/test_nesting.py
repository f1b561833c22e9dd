"""Pairing, nesting and the statistics of imported slices."""

import re
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.checks import figures
from support.traces import counters_of, mark, microseconds, read_bytes, read_events, trace, x

# Own time, then children.
TREES = st.recursive(
    st.tuples(st.sampled_from("abc"), st.integers(1, 9), st.just([])),
    lambda tree: st.tuples(st.sampled_from("abc"), st.integers(1, 9), st.lists(tree, max_size=3)),
    max_leaves=12,
)


@settings(max_examples=100)
@given(st.lists(TREES, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_a_shuffled_tree_comes_back(trees, random):
    events, expected = [], {}

    def write(tree, start, above):
        name, own, children = tree
        end = start + 1
        for child in children:
            end = write(child, end, f"{above}{name}/") + 1
        end += own
        pair = [mark("B", name, start), mark("E", random.choice([name, None]), end)]
        events.extend(random.choice([pair, [x(name, start, end - start)]]))
        calls, total, self = expected.get(above + name, (0, 0, 0))
        expected[above + name] = calls + 1, total + end - start, self + 1 + len(children) + own
        return end

    time = 0
    for tree in trees:
        time = write(tree, time, "") + 1
    random.shuffle(events)
    assert microseconds(read_events(*events)) == expected


def test_a_named_end_closes_the_nearest_of_its_name_and_a_stray_one_is_counted():
    profile = read_events(
        *(mark("B", "a", 0), mark("B", "a", 1), mark("B", "b", 2)),
        *(mark("E", "c", 3), mark("E", "a", 5), mark("E", None, 5), mark("E", "a", 9)),
    )
    assert microseconds(profile) == {"a": (1, 9, 5), "a/a": (1, 4, 1), "a/a/b": (1, 3, 3)}
    assert microseconds(profile, "name")["a"] == (2, 9, 6)
    assert profile.dropped == {"unmatched": 1}


@pytest.mark.parametrize("unended", [mark("B", "b", 2), mark("X", "b", 2), x("b", 2, -1)])
def test_an_open_slice_lasts_as_long_as_what_is_around_it(unended):
    profile = read_events(mark("B", "root", 0), x("a", 1, 4), unended, x("c", 8, 2))
    assert figures(profile, "calls", "open", "total_ns", "max_ns") == {
        "root": (0, 1, 10_000, None),
        "root/a": (1, 0, 4000, 4000),
        "root/a/b": (0, 1, 3000, None),
        "root/c": (1, 0, 2000, 2000),
    }


def test_slices_that_partly_overlap_keep_their_durations():
    profile = read_events(x("root", 0, 20), x("a", 0, 10), x("b", 5, 10))
    assert microseconds(profile) == {
        "root": (1, 20, 5),
        "root/a": (1, 10, 10),
        "root/b": (1, 10, 10),
    }


def test_a_thread_is_its_ids_as_text():
    profile = read_events(
        *(x("a", 0, 9, tid=7), x("b", 1, 1, tid="7"), x("c", 1, 1, tid=-7)),
        *(x("d", 0, 9, tid=2**64 - 1), x("e", 1, 1, tid=2**64 - 2)),
        {"ph": "X", "ts": 0, "dur": 1},
    )
    assert set(profile) == {"a", "a/b", "c", "d", "e", "(unnamed)"}


def test_async_slices_nest_by_id_and_may_end_on_another_thread():
    profile = read_events(
        *(mark("b", "get", 0, id=1), mark("b", "get", 1, id=2), mark("b", "dns", 2, id=1)),
        *(mark("e", "dns", 3, id=1), mark("e", "get", 4, id=1, tid=2), mark("e", "get", 9, id=2)),
        *(mark("S", "old", 0, id=1), mark("F", "old", 2, id=1, pid=5), x("sync", 0, 9)),
    )
    assert microseconds(profile) == {
        "get": (2, 12, 11),
        "get/dns": (1, 1, 1),
        "old": (1, 2, 2),
        "sync": (1, 9, 9),
    }


def test_counters_are_kept():
    profile = read_events(
        mark("C", "memory", 12, args={"used": 2.5, "note": "x"}),
        mark("C", "memory", 9, args={"used": 1}),
        x("a", 10, 5),
    )
    assert counters_of(profile) == [("memory used", [(-1000, 1), (2000, 2.5)])]


def test_spread():
    durations = [3, 1, 4, 1, 5, 9, 2, 6, 500]
    row = read_events(*(x("a", 1000 * at, time) for at, time in enumerate(durations)))["a"]
    assert (row.min_ns, row.max_ns, row.mean_ns) == (1000, 500_000, 59_000)
    assert row.std_ns == pytest.approx(1000 * statistics.pstdev(durations))
    assert row.p50_ns == pytest.approx(4000, rel=0.07)


def test_past_the_limit_on_depth_names_stay_exact():
    profile = read_events(*(x("ab"[at % 2], at, 2 * (1100 - at)) for at in range(1100)))
    assert microseconds(profile, "name") == {"a": (550, 2200, 1100), "b": (550, 2198, 1100)}
    assert profile.dropped == {"depth": 76}
    assert profile["(other)/a"].calls == 38


def test_filter_by_category():
    profile = read_events(x("a", 0, 1, cat="io,disk"), x("a", 1, 2, cat="disks"), x("b", 3, 1))
    assert microseconds(profile, category="disk") == {"a": (1, 1, 1)}
    assert microseconds(profile)["a"] == (2, 3, 3)
    assert "untracked" not in profile.report(category="disk")


def test_statistics_need_no_events():
    file = trace(x("a", 0, 5), x("b", 1, 1))
    lean = read_bytes(file, events=False)
    assert (lean.rows(), len(lean.events())) == (read_bytes(file).rows(), 0)


def test_a_name_inside_itself_keeps_its_total_when_the_outer_is_filtered_out():
    profile = read_events(
        x("mm", 0, 9, cat="user"), x("mm", 1, 4, cat="op"), x("mm", 2, 1, cat="op")
    )
    assert microseconds(profile, "name", category="op") == {"mm": (2, 4, 4)}


@pytest.mark.parametrize("phases", ["BE", "be"])
def test_self_and_untracked_time_make_the_wall(phases):
    begin, end = phases
    profile = read_events(
        *(mark(begin, "a", 0), mark(begin, "open", 1), mark(end, "a", 4)),
        *(mark(begin, "b", 9), mark(end, "b", 10)),
    )
    assert sum(row.self_ns for row in profile.rows()) == 5000
    assert re.search(r"\(untracked\) +5.00us", profile.report())
