"""Intervals, and signs of trouble in a series of samples."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from statistics import NormalDist, fmean, median, quantiles

Interval = tuple[float, float]

FEWEST_SAMPLES = 6  # the fewest whose range is a 95% interval for the median
MOST_RUNS = 100
_USUAL_RUNS = 5
_BLOCKS = 12
_NOISY_SPREAD = 0.10
_DRIFT = 0.05
_SIGNS_OVER_NORMAL = 3.18  # no tail of a sum with random signs is more times the normal one
_FOUR_TIMES_IN_FIVE = NormalDist().inv_cdf(0.8)


def median_interval(values: Sequence[float], alpha: float) -> Interval | None:
    """The sign test's interval, which assumes no distribution. None if there are too few values."""
    outside = _values_outside(len(values), alpha)
    if outside < 0:
        return None
    ordered = sorted(values)
    return ordered[outside], ordered[-1 - outside]


def fewest_for_interval(alpha: float) -> int:
    return math.ceil(math.log2(2 / alpha))


def series_interval(samples: Sequence[float]) -> Interval:
    """A 95% interval for the median. Neighbours in time are alike, so a block counts as one."""
    interval = median_interval(_block_medians(samples), 0.05)
    assert interval is not None
    middle = median(samples)
    return min(interval[0], middle), max(interval[1], middle)


def is_noisy(samples: Sequence[float]) -> bool:
    lower, middle, upper = quantiles(samples, method="inclusive")
    return upper - lower > _NOISY_SPREAD * middle


def has_drift(samples: Sequence[float]) -> bool:
    """Whether the first third and the last are clearly apart."""
    blocks = _block_medians(samples)
    third = len(blocks) // 3
    lower, higher = sorted([blocks[:third], blocks[-third:]], key=median)
    return max(lower) < min(higher) and median(higher) > (1 + _DRIFT) * median(lower)


def paired_mean_interval(
    before: Sequence[float], after: Sequence[float], alpha: float
) -> Interval | None:
    """For the ratio of means, where a coin has ordered each pair. None if it has no upper end.

    It holds each ratio r for which the sum of `after - r * before` could come from random signs.
    """
    reach = NormalDist().inv_cdf(alpha / 2 / _SIGNS_OVER_NORMAL) ** 2

    def term(left: Sequence[float], right: Sequence[float]) -> float:
        products = math.fsum(x * y for x, y in zip(left, right, strict=True))
        return math.fsum(left) * math.fsum(right) - reach * products

    square, mixed, constant = term(before, before), term(before, after), term(after, after)
    if square <= 0:
        return None
    root = math.sqrt(max(mixed**2 - square * constant, 0))
    return max(mixed - root, 0) / square, (mixed + root) / square


def ratio_interval(
    before: Sequence[float], after: Sequence[float], alpha: float
) -> Interval | None:
    """For independent runs, by Student's t. None if they agree exactly, and are too few."""
    shift, spread, to_ratio = _shift_and_spread(before, after)
    if shift and not spread and _chance_of_parting(len(before), len(after)) > alpha:
        return None
    error = spread * math.sqrt(1 / len(before) + 1 / len(after))
    reach = t_quantile(len(before) + len(after) - 2, alpha) * error
    return to_ratio(shift - reach), to_ratio(shift + reach)


def runs_needed(
    before: Sequence[float], after: Sequence[float], alpha: float, lone_run: bool
) -> int:
    """How many would show this change four times in five: a side, or before a lone run."""
    shift, spread, _ = _shift_and_spread(before, after)
    fewest = len(before) if lone_run else min(len(before), len(after))
    if max(len(before), len(after)) == 1:
        return _USUAL_RUNS

    def are_enough(runs: int) -> bool:
        others = 1 if lone_run else runs
        if not spread:
            return _chance_of_parting(runs, others) <= alpha
        errors = t_quantile(runs + others - 2, alpha) + _FOUR_TIMES_IN_FIVE
        return errors * spread * math.sqrt(1 / runs + 1 / others) < abs(shift)

    return bisect_left(range(MOST_RUNS), True, min(fewest + 1, MOST_RUNS), key=are_enough)


def _shift_and_spread(
    before: Sequence[float], after: Sequence[float]
) -> tuple[float, float, Callable[[float], float]]:
    """Of the logarithms, or with zeros of the values; and what turns a shift into a ratio."""
    has_zeros, unit = min(*before, *after) <= 0, fmean(before)
    sides = [[x / unit if has_zeros else math.log(x) for x in side] for side in (before, after)]
    means = [fmean(side) if len(set(side)) > 1 else side[0] for side in sides]
    squares = sum((x - mean) ** 2 for side, mean in zip(sides, means, strict=True) for x in side)

    def to_ratio(shift: float) -> float:
        return max(1 + shift, 0) if has_zeros else math.exp(min(shift, 100))  # or it overflows

    return means[1] - means[0], math.sqrt(squares / max(len(before) + len(after) - 2, 1)), to_ratio


def _chance_of_parting(before: int, after: int) -> float:
    """That all runs of one side are above all of the other, by luck."""
    return 2 / math.comb(before + after, before)


@cache
def t_quantile(freedom: int, alpha: float) -> float:
    """What Student's t exceeds, on either side, with the probability `alpha`."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_within(freedom, angle) < 1 - alpha else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _t_within(freedom: int, angle: float) -> float:
    """P(|t| < sqrt(freedom) * tan(angle)), which is a finite series for whole degrees."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


@cache
def _values_outside(count: int, alpha: float) -> int:
    """The largest k for which k or fewer heads in `count` tosses has a chance within alpha / 2."""
    tail, log_chance = 0.0, -count * math.log(2)
    for heads in range(count):
        tail += math.exp(log_chance)
        if tail > alpha / 2:
            return heads - 1
        log_chance += math.log((count - heads) / (heads + 1))
    return -1


def _block_medians(samples: Sequence[float]) -> list[float]:
    size, blocks = len(samples), min(_BLOCKS, len(samples))
    return [
        median(samples[size * at // blocks : size * (at + 1) // blocks]) for at in range(blocks)
    ]
