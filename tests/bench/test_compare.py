import itertools

import pytest

from scopeline.bench import compare

MS = 1_000_000


def side(machine, **durations):
    def call():
        for name, milliseconds in durations.items():
            machine.work(name, milliseconds * MS)

    return call


def test_each_scope_gets_a_ratio_an_interval_and_a_verdict(machine):
    result = compare(
        side(machine, slow=10, quick=10, close=10, gone=1),
        side(machine, slow=11, quick=5, close=10.1, added=2),
        seconds=2,
    )
    assert {change.path: change.verdict for change in result.changes} == {
        "(whole)": "faster",
        "slow": "slower",
        "quick": "faster",
        "close": "unchanged",
        "gone": "vanished",
        "added": "new",
    }
    slow = result["slow"]
    assert (slow.before_ns, slow.after_ns) == (10 * MS, 11 * MS)
    assert (slow.low, slow.ratio, slow.high) == pytest.approx((1.1, 1.1, 1.1))
    assert result.whole.ratio == pytest.approx(28.1 / 31)
    assert (result["added"].before_ns, result["added"].ratio) == (None, None)
    assert [change.path for change in result.flagged] == ["(whole)", "slow", "quick"]
    lines = [line.split() for line in str(result).splitlines()]
    assert ["slow", "10.0ms", "11.0ms", "+10%", "+10%", "+10%", "slower"] in lines
    assert list(result) == [change.path for change in result.changes]
    assert ("slow" in result, "slwo" in result) == (True, False)
    with pytest.raises(KeyError, match="nearest: 'slow'"):
        result["slwo"]


def test_the_tolerance_can_be_lowered(machine):
    sides = side(machine, a=10), side(machine, a=10.1)
    assert compare(*sides, seconds=0.1, tolerance=0.005)["a"].verdict == "slower"


def test_a_machine_that_slows_down_hits_both_sides_alike(machine):
    def call():
        machine.work("a", 5 * MS + machine.now / 500)

    result = compare(call, call, seconds=2)
    assert result.flagged == ()
    assert result.whole.ratio == pytest.approx(1, abs=0.01)


def test_either_side_goes_first_about_as_often(machine):
    order = []

    def logged(name):
        return lambda: (order.append(name), machine.work("a", 200 * MS))

    rounds = compare(logged("a"), logged("b"), seconds=80)._samples[0]
    firsts = order[-2 * rounds :: 2]
    assert 0.25 < firsts.count("a") / rounds < 0.75
    assert "aaa" in "".join(firsts)


def test_slow_calls_get_enough_rounds_for_a_verdict(machine):
    result = compare(side(machine, a=900, b=900), side(machine, a=1800, b=900), seconds=0.1)
    assert (result["a"].verdict, result["b"].verdict) == ("slower", "unchanged")


def test_a_scope_that_seldom_runs_gets_no_verdict(machine):
    def seldom():
        calls = itertools.count()
        return lambda: machine.work("rare" if next(calls) % 8 == 0 else "usual", 200 * MS)

    assert compare(seldom(), seldom(), seconds=8)["rare"].verdict == "unknown"


def test_a_side_that_keeps_growing_is_pointed_out(machine):
    result = compare(
        side(machine, a=5), lambda: machine.work("a", 5 * MS + machine.now / 500), seconds=2
    )
    assert "drifted" in result.warnings[0]


def test_a_tolerance_in_percent_is_refused():
    with pytest.raises(ValueError, match=r"such as 0\.02"):
        compare(pytest.fail, pytest.fail, tolerance=5)
