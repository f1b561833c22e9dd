"""Tells a leak from memory that comes and goes."""

from collections.abc import Sequence
from itertools import pairwise

_FEWEST_POINTS, _PARTS = 8, 4


def growth_of(sizes: Sequence[int]) -> int:
    """Over the last three quarters, as in `steady_rate`."""
    return sizes[-1] - sizes[len(sizes) // 4] if sizes else 0


def steady_rate(points: Sequence[tuple[int, int]], least_bytes: float, share: float = 0) -> float:
    """Bytes a step, from pairs of a step and a size. 0 unless it rises throughout, by that much."""
    points = points[len(points) // 4 :]  # allocators and caches fill up first
    if len(points) < _FEWEST_POINTS:
        return 0
    size = len(points) / _PARTS
    # The floor of each part: a peak comes and goes, and a leak stays.
    floors = [
        min(points[round(at * size) : round((at + 1) * size)], key=lambda point: point[1])
        for at in range(_PARTS)
    ]
    rises = [later[1] - earlier[1] for earlier, later in pairwise(floors)]
    growth, steps = sum(rises), floors[-1][0] - floors[0][0]
    is_steady = min(rises) >= growth / len(rises) / 2
    is_large = growth >= max(least_bytes, share * floors[0][1])
    return growth / steps if is_steady and is_large and steps > 0 else 0
