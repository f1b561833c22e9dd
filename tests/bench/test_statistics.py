"""The tests and intervals, on simulated machines that are worse than real ones."""

import math

import numpy as np
import pytest

from scopeline.bench._compare import judge
from scopeline.bench._statistics import (
    fewest_for_interval,
    median_interval,
    paired_mean_interval,
    ratio_interval,
    series_interval,
    t_quantile,
)
from scopeline.bench._timer import Totals

SCOPES = [(f"scope{number}",) for number in range(10)]


def wandering(rng, size, memory=0.9):
    """Noise in which each value is much like the last."""
    return np.convolve(rng.normal(size=size + 60), memory ** np.arange(61), "valid")


def simulated_rounds(rng, rounds, slowed=1.0):
    """With drift, autocorrelation, stalls, and a cost for whoever goes first."""
    speed = np.exp(0.02 * wandering(rng, 2 * rounds) + np.linspace(0, 0.4, 2 * rounds))
    speed[::2] *= 1.05
    times = speed[:, None] * rng.lognormal(0, 0.03, (2 * rounds, len(SCOPES)))
    times *= np.where(rng.random(times.shape) < 0.05, 5, 1)
    pairs = rng.permuted(np.arange(2 * rounds).reshape(rounds, 2), axis=1)
    times[pairs[:, 1], 0] *= slowed
    turns = [
        {path: Totals(1, time, time) for path, time in zip(SCOPES, row, strict=True)}
        for row in times.tolist()
    ]
    return [(turns[before], turns[after]) for before, after in pairs]


def flagged(rounds):
    changes = judge(rounds, tolerance=0, device="cpu")
    return {change.parts: change.verdict for change in changes if change.verdict != "unchanged"}


def test_false_alarms_stay_near_one_percent_over_all_scopes_even_with_no_tolerance():
    rng = np.random.default_rng(0)
    assert sum(bool(flagged(simulated_rounds(rng, 50))) for _ in range(400)) <= 8


def test_a_scope_that_is_a_tenth_slower_is_found_alone():
    rng = np.random.default_rng(1)
    found = [flagged(simulated_rounds(rng, 200, slowed=1.1)) for _ in range(20)]
    assert found.count({SCOPES[0]: "slower"}) >= 18


def test_the_interval_of_paired_means_holds_with_rare_stalls():
    rng = np.random.default_rng(4)
    times = np.where(rng.random((400, 2, 200)) < 0.1, 20, 1) * rng.lognormal(0, 0.1, (400, 2, 200))
    intervals = [paired_mean_interval(old.tolist(), (2 * new).tolist(), 0.05) for old, new in times]
    assert sum(not low < 2 < high for low, high in intervals) <= 20
    assert sum(low > 1 for low, _ in intervals) > 200


def test_the_interval_of_a_median_holds_though_neighbours_are_alike():
    rng = np.random.default_rng(2)
    intervals = [series_interval(wandering(rng, 1200).tolist()) for _ in range(300)]
    assert sum(low <= 0 <= high for low, high in intervals) >= 0.92 * 300


@pytest.mark.parametrize("runs", [(2, 2), (3, 7)])
def test_the_interval_over_runs_has_its_stated_level(runs):
    rng = np.random.default_rng(3)
    sides = ([rng.lognormal(0, 0.1, count) for count in runs] for _ in range(2000))
    intervals = [ratio_interval(before, 2 * after, 0.05) for before, after in sides]
    assert 70 < sum(not low < 2 < high for low, high in intervals) < 130


@pytest.mark.parametrize(
    ("freedom", "alpha", "from_tables"),
    [(1, 0.05, 12.706), (2, 0.01, 9.925), (5, 0.001, 6.869), (10, 0.05, 2.228), (120, 0.01, 2.617)],
)
def test_quantiles_of_t(freedom, alpha, from_tables):
    assert t_quantile(freedom, alpha) == pytest.approx(from_tables, abs=1e-3)


@pytest.mark.parametrize("count", [12, 13, 100, 1500])
def test_the_sign_interval_is_the_narrowest_at_its_level(count):
    low, high = median_interval(range(count), 0.001)

    def chance(outside):
        return 2 * sum(math.comb(count, heads) for heads in range(outside + 1)) / 2**count

    assert high == count - 1 - low
    assert chance(low) <= 0.001 < chance(low + 1)


def test_too_few_values_give_no_interval():
    fewest = fewest_for_interval(0.001)
    assert median_interval(range(fewest), 0.001) == (0, fewest - 1)
    assert median_interval(range(fewest - 1), 0.001) is None
