import itertools

import numpy as np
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


@pytest.mark.parametrize("period", [2, 10, 11])
def test_a_cost_in_a_few_calls_counts(machine, period):
    calls = itertools.count()

    def spiking():
        machine.work("usual", 2 * MS)
        machine.work("spike", MS + 20 * MS * (next(calls) % period == 0))

    steady = side(machine, usual=2, spike=1)
    result = compare(steady, spiking, seconds=12)
    assert [change.verdict for change in result.changes] == ["slower", "unchanged", "slower"]
    assert result.whole.high > 1.2
    assert compare(spiking, steady, seconds=12).whole.verdict == "faster"
    assert compare(spiking, spiking, seconds=6).flagged == ()


def test_a_rare_cost_outweighs_a_usual_gain(machine):
    calls = itertools.count()
    result = compare(
        side(machine, a=3), lambda: machine.work("a", MS * (2 if next(calls) % 7 else 40))
    )
    assert result.whole.verdict == "slower"
    assert "hide a rare cost" in str(result)


def test_a_cost_too_rare_to_prove_is_not_called_unchanged(machine):
    calls = itertools.count()

    def spiking():
        machine.work("a", 200 * MS * (1 if next(calls) % 20 else 40))

    result = compare(side(machine, a=200), spiking, seconds=30)
    assert result.whole.verdict == "unknown"
    assert "more seconds" in " ".join(result.warnings)


def compared(before, after, **options):
    return compare(lambda: before, lambda: after, seconds=0.001, **options)


X = np.linspace(-1, 1, 64, dtype=np.float32).reshape(4, 16)


@pytest.mark.parametrize(
    ("before", "after", "difference"),
    [
        (X, X * (np.arange(4) < 2)[:, None], "result differs in 32 of 64 values"),
        (X, X[:2], r"shape \(4, 16\) before and \(2, 16\) after"),
        (X, X * 1.001, "differs"),
        (X.astype(float), X.astype(float) * (1 + 1e-6), "differs"),
        (X * 1e-20, X * 2e-20, "differs"),
        (np.append(X, -1e9), np.append(2 * X, -1e9), "differs"),
        (X, X * np.nan, "nan after"),
        ({"a": [X, 10**9]}, {"a": [X, 10**9 + 1]}, r"result\['a'\]\[1\] is 1000000000 before"),
        ((X, X), (X,), r"only one has result\[1\]"),
        ("yes", "no", "differs"),
        ("1", 1, "differs"),
    ],
)
def test_sides_that_return_different_values_are_refused(before, after, difference):
    with pytest.raises(ValueError, match=f"{difference}.*check=False"):
        compared(before, after)


def test_values_may_differ_by_the_rounding_of_the_coarser_dtype():
    special = np.array([np.nan, np.inf, 0, 1])
    before = [X, X, special, 0.1, [1, 2], None]
    after = (X + 1e-6, X.astype(np.float16), special, np.float32(0.1).item(), np.arange(1, 3), None)
    assert not any("checked" in warning for warning in compared(before, after).warnings)
    assert compared(X, -X, check=False).whole.ratio > 0


def test_tensors_are_checked_from_the_same_random_state():
    torch = pytest.importorskip("torch")
    x = torch.linspace(-1, 1, 64, requires_grad=True)
    drop = torch.nn.functional.dropout
    result = compare(lambda: drop(x), lambda: drop(x).bfloat16(), seconds=0.001)
    assert not any("checked" in warning for warning in result.warnings)
    with pytest.raises(ValueError, match="different values"):
        compare(lambda: drop(x), lambda: x)


def test_a_buffer_that_both_sides_fill_hides_nothing():
    out = np.empty_like(X)
    with pytest.raises(ValueError, match="different values"):
        compare(lambda: np.sin(X, out=out), lambda: np.cos(X, out=out))
    out[:] = 0
    with pytest.raises(ValueError, match="different values"):
        compare(lambda: np.sin(X, out=out), lambda: np.sin(X[:1], out=out[:1]).base)


def test_what_cannot_be_checked_is_said():
    counter = itertools.count()
    assert "each time" in compare(counter.__next__, counter.__next__, seconds=0.001).warnings[0]
    assert "Only one side" in compared(X, None).warnings[0]
    assert "type object" in compared([X, object()], [X, object()]).warnings[0]


def test_setup_gives_each_call_its_own_input_outside_the_time(machine):
    def setup():
        machine.work("shuffle", 50 * MS)
        return [3, 1, 2]

    def sorting(milliseconds):
        def call(values):
            assert values == [3, 1, 2]
            values.sort()
            machine.work("sort", milliseconds * MS)
            return values

        return call

    result = compare(sorting(2), sorting(1), setup=setup, seconds=1)
    assert (list(result), result.whole.before_ns, result.whole.ratio) == (
        ["(whole)", "sort"],
        2 * MS,
        0.5,
    )


def test_a_tolerance_in_percent_is_refused():
    with pytest.raises(ValueError, match=r"such as 0\.02"):
        compare(pytest.fail, pytest.fail, tolerance=5)
