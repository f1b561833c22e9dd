"""Intervals, and signs of trouble in a series of samples."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, median, quantiles

Interval = tuple[float, float]

FEWEST_SAMPLES = 6  # the fewest whose range is a 95% interval for the median
_BLOCKS = 12
_NOISY_SPREAD = 0.10
_DRIFT = 0.05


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


def ratio_interval(before: Sequence[float], after: Sequence[float], alpha: float) -> Interval:
    """For the ratio of geometric means of independent runs: Student's t on the logarithms."""
    sides = [[math.log(value) for value in side] for side in (before, after)]
    means = [fmean(side) for side in sides]
    freedom = len(before) + len(after) - 2
    squares = sum((x - mean) ** 2 for side, mean in zip(sides, means, strict=True) for x in side)
    error = math.sqrt(squares / freedom * (1 / len(before) + 1 / len(after)))
    reach = min(t_quantile(freedom, alpha) * error, 100)  # exp() would overflow
    return math.exp(means[1] - means[0] - reach), math.exp(means[1] - means[0] + reach)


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
