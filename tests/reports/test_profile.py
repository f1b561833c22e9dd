import copy
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scopeline import Profiler, scope
from support.checks import figures


def test_every_field_of_a_row(profile):
    row = profile["info/ffn/gemm"]
    assert (row.path, row.parts, row.name) == ("info/ffn/gemm", ("info", "ffn", "gemm"), "gemm")
    assert (row.device, row.thread, row.rank, row.gpu_ns, row.gpu) == ("cpu", *[None] * 4)
    assert (row.calls, row.open, row.total_ns, row.self_ns) == (3, 0, 2_000_000, 2_000_000)
    assert (row.min_ns, row.max_ns, row.p90_ns, row.p99_ns) == (100_000, *[1_800_000] * 3)
    assert row.p50_ns == pytest.approx(100_000, rel=0.07)
    assert (row.mean_ns, row.std_ns, row.percent) == pytest.approx((666_666.67, 801_387.7, 20))


def test_rows_come_in_tree_order_largest_first(profile):
    assert list(profile) == [row.path for row in profile.rows()]
    assert list(profile) == [
        "info",
        "info/attention",
        "info/attention/gemm",
        "info/attention/softmax",
        "info/ffn",
        "info/ffn/gemm",
    ]


@pytest.mark.parametrize(
    ("sort", "field"),
    [
        ("calls", "calls"),
        ("ave", "mean_ns"),
        *((k, f"{k}_ns") for k in ("total", "self", "min", "max")),
    ],
)
@pytest.mark.parametrize("by", ["path", "name"])
def test_sorting(profile, by, sort, field):
    values = [getattr(row, field) for row in profile.rows(by, sort=sort)]
    assert values == sorted((getattr(row, field) for row in profile.rows(by)), reverse=True)


def test_by_name_and_filter(profile):
    assert figures(profile, by="name", match="m") == {
        "gemm": (7, 6_000_000),
        "softmax": (1, 1_000_000),
    }
    assert list(figures(profile, match="ffn")) == ["info/ffn", "info/ffn/gemm"]


def test_names_with_slashes_are_never_split(clock):
    with Profiler() as profiler:
        clock.call("a/b", 1)
        with scope("a"):
            clock.call("b", 2)
    profile = profiler.profile
    assert (profile["a/b"].calls, profile["a/b"].total_ns) == (2, 3)
    assert (profile["a/b",].total_ns, profile["a", "b"].total_ns) == (1, 2)
    assert ("a", "b") in profile
    assert ("b",) not in profile
    assert 3 not in profile


@pytest.mark.parametrize("wrong", ["info/atention/softmax", "softmax", ("info", "softmax")])
def test_an_unknown_path_names_the_nearest(profile, wrong):
    with pytest.raises(KeyError, match="nearest: 'info/attention/softmax'"):
        profile[wrong]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p.report("tree"), ValueError, "'timeline', 'flat', .*'paddle', .*'turbo'"),
        (lambda p: p.report(sort="mean"), ValueError, "'total', 'self', 'min', 'max', 'ave'"),
        (lambda p: p.rows(sort=["total"]), ValueError, "'calls'"),
        (lambda p: p.rows("thread"), ValueError, "'path', 'name'"),
        (lambda p: p.rows(match=3), TypeError, "str"),
        (lambda p: p.report(top=0), ValueError, "from 1"),
        (lambda p: p[0], TypeError, "str or a tuple"),
    ],
)
def test_bad_arguments_list_what_is_valid(profile, call, error, message):
    with pytest.raises(error, match=message):
        call(profile)


def test_is_immutable(profile):
    for target, field in (profile, "wall_ns"), (profile["info"], "calls"):
        with pytest.raises(AttributeError):
            setattr(target, field, 0)
    with pytest.raises(TypeError):
        profile.dropped["events"] = 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_survives_pickling(profile, clone):
    other = clone(profile)
    assert other.rows(threads=True) == profile.rows(threads=True) == clone(other.rows(threads=True))
    assert other.report(threads=True) == profile.report(threads=True)
    assert other.events().tolist() == profile.events().tolist()


@given(st.text(st.characters(), min_size=1))
def test_any_text_is_a_name(name):
    with Profiler() as profiler, scope(name):
        pass
    profile = pickle.loads(pickle.dumps(profiler.profile))
    assert profile[name].parts == (name,)
    assert profile.events()["path"][0] == name
    for view in "timeline", "flat", "turbo", "paddle":
        report = profile.report(view, match=name)
        report.encode()
        assert report.splitlines() == report.split("\n")[:-1]
        assert not any(character < " " for character in report.replace("\n", ""))
