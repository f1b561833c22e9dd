"""How the durations of a scope's finished calls are spread, in a form that adds and subtracts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from scopeline._native import ProfileData


class Spread(NamedTuple):
    calls: int
    time_ns: int
    buckets: Counter[int]

    def plus(self, other: Spread) -> Spread:
        return Spread(
            self.calls + other.calls, self.time_ns + other.time_ns, self.buckets + other.buckets
        )

    def since(self, earlier: Spread) -> Spread:
        """As the clock's rate gets known better, old calls can move to the next bucket."""
        buckets: Counter[int] = Counter()
        owed = 0
        for bucket in sorted(self.buckets.keys() | earlier.buckets.keys()):
            more = self.buckets[bucket] - earlier.buckets[bucket]
            if more < 0:
                back = min(-more, buckets[bucket - 1])
                buckets[bucket - 1] -= back
                owed += -more - back
            else:
                buckets[bucket] = max(more - owed, 0)
                owed = max(owed - more, 0)
        return Spread(self.calls - earlier.calls, self.time_ns - earlier.time_ns, +buckets)

    def percentile(self, percent: int) -> float | None:
        """By nearest rank."""
        rank = -(-self.buckets.total() * percent // 100)
        for bucket in sorted(self.buckets):
            rank -= self.buckets[bucket]
            if rank <= 0:
                return _middles()[bucket]
        return None

    def calls_up_to(self, bounds: Sequence[float]) -> list[int]:
        """For each of those durations, which ascend."""
        middles, counts, so_far = _middles(), [], 0
        pending = sorted(self.buckets, reverse=True)
        for bound in bounds:
            while pending and middles[pending[-1]] <= bound:
                so_far += self.buckets[pending.pop()]
            counts.append(min(so_far, self.calls))
        return counts


NO_CALLS = Spread(0, 0, Counter())


def spreads_of(data: ProfileData) -> dict[str, Spread]:
    """By path."""
    spreads = {}
    for path, (calls, time, pairs) in data.spreads().items():
        numbers = memoryview(pairs).cast("Q")
        buckets = Counter(dict(zip(numbers[::2], numbers[1::2], strict=True)))
        spreads[path] = Spread(calls, time, buckets)
    return spreads


@cache
def _middles() -> list[float]:
    edges = ProfileData.bucket_edges()
    return [(edges[at] + edges[at + 1] - 1) / 2 for at in range(len(edges) - 1)]
