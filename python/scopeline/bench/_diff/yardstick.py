"""Tells a change in the code from one in the machine's speed, by the scopes that are as they were.

A slow spell stretches every scope of a run alike, and leaves the quickest calls of the runs alone.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from scopeline.bench._comparison import Change, judged
from scopeline.bench._diff.changes import Figure, Key, Selection, Side, changes_of

_Run = Mapping[Key, Figure]

_MOST_MOVED = 1.05  # for a scope to count as it was
_UNSEEN = 1.03  # how far such scopes may have moved without showing it
_LEAST_SHARE = 0.25  # of the time, that such scopes must hold
_DISPUTING_SHARE = 0.1  # of the time, in scopes that would make another yardstick
_LEAST_NARROWING = 2  # of the whole's interval, for the machine to be what widened it


class _Yardstick:
    """The scopes whose undisturbed calls take as long as before, weighed by their own time."""

    def __init__(self, whole: Key, before: Side, after: Side) -> None:
        shares = _own_shares([*before, *after])
        moved = {key: _undisturbed(key, after) / _undisturbed(key, before) for key in shares}
        self.weights = {key: share for key, share in shares.items() if _are_alike(moved[key], 1)}
        self.moved = self._mean(moved[key] for key in self.weights) if self.weights else 1
        others = (key for key in shares if not _are_alike(moved[key], self.moved))
        is_disputed = sum(shares[key] for key in others) >= _DISPUTING_SHARE
        # The second: whether a pass may trust that the scopes have not all slowed alike.
        self.is_sound = self.sees_common_change = sum(self.weights.values()) >= _LEAST_SHARE
        if self.is_sound:
            # A scope that got faster looks unchanged if its side never had the other's speed.
            witnesses = self._witnesses_of_one_speed(whole, before, after)
            self.is_sound = witnesses >= (3 if is_disputed else 1)
            self.sees_common_change = witnesses >= 2

    def _witnesses_of_one_speed(self, whole: Key, *sides: Side) -> float:
        """How many runs of each side agree on its top speed. A measured speed settles it."""
        old, new = (min(run[whole].loop_ns for run in side) for side in sides)
        if old and new:
            return math.inf if _are_alike(old, new) else 0
        quickest = [
            [self._mean(run[key].quickest_ns for key in self.weights) for run in side]
            for side in sides
        ]
        return min(sum(_are_alike(one, min(side)) for one in side) for side in quickest)

    def length_in(self, run: _Run) -> float:
        return self._mean(run[key].call_ns for key in self.weights)

    def _mean(self, values: Iterable[float]) -> float:
        return math.exp(fmean(map(math.log, values), list(self.weights.values())))


def with_yardsticks(
    changes: Sequence[Change], before: Side, after: Side, selection: Selection
) -> tuple[Change, ...]:
    """Each with its twin at one speed. That stands in for a whole that only it can settle."""
    runs = [*before, *after]
    scaled, cells = [dict(run) for run in runs], list(map(_by_whole, runs))
    sound: dict[Key, _Yardstick] = {}
    for whole in (change._key for change in changes if change._likely_most):
        own = {at: run[whole] for at, run in enumerate(cells) if whole in run}
        old = [run for at, run in own.items() if at < len(before)]
        yardstick = _Yardstick(whole, old, list(own.values())[len(old) :])
        if yardstick.is_sound:
            sound[whole] = yardstick
            for at, run in zip(own, _at_top_speed(list(own.values()), yardstick), strict=True):
                scaled[at].update(run)
    if not sound:
        return tuple(changes)
    twins = changes_of(scaled[: len(before)], scaled[len(before) :], selection)
    return tuple(
        _with_twin(change, twin, by) if (by := sound.get(_whole_of(change._key))) else change
        for change, twin in zip(changes, twins, strict=True)
    )


def _are_alike(one: float, other: float) -> bool:
    return 1 / _MOST_MOVED < one / other < _MOST_MOVED


def _whole_of(key: Key) -> Key:
    return key[0], (), key[2]


def _by_whole(run: _Run) -> dict[Key, dict[Key, Figure]]:
    cells: dict[Key, dict[Key, Figure]] = {}
    for key, figure in run.items():
        cells.setdefault(_whole_of(key), {})[key] = figure
    return cells


def _own_shares(runs: Side) -> dict[Key, float]:
    """Of the scopes that have finished calls in every run, without their children's."""
    shares = {key: one.share for key, one in runs[0].items()}
    own = dict(shares)
    for (cell, parts, device), share in shares.items():
        if parts and (parent := (cell, parts[:-1], device)) in own:
            own[parent] -= share
    return {
        key: share
        for key, share in own.items()
        if share > 0 and all(key in run and run[key].quickest_ns for run in runs)
    }


def _undisturbed(key: Key, side: Side) -> float:
    """A mean call is the quickest times a factor. A long spell raises one, a short the other."""
    figures = [run[key] for run in side]
    factor = min(one.call_ns / one.quickest_ns for one in figures)
    return factor * min(one.quickest_ns for one in figures)


def _at_top_speed(runs: Side, yardstick: _Yardstick) -> Iterator[_Run]:
    lengths = [yardstick.length_in(run) for run in runs]
    for run, length in zip(runs, lengths, strict=True):
        factor = min(lengths) / length
        yield {key: replace(figure, ns=figure.ns * factor) for key, figure in run.items()}


def _with_twin(plain: Change, twin: Change, yardstick: _Yardstick) -> Change:
    if not (plain.low and plain.high and twin.low and twin.high and twin._likely_most):
        return replace(plain, _at_one_speed=twin)
    is_narrower = plain.high / plain.low > (twin.high / twin.low) ** _LEAST_NARROWING
    # What the yardstick itself seems to have moved may be noise, and may be real.
    down, up = min(yardstick.moved, 1) / _UNSEEN, max(yardstick.moved, 1) * _UNSEEN
    interval = twin.low * down, twin.high * up
    most = twin._likely_most * up if yardstick.sees_common_change else plain._likely_most
    twin = replace(judged(twin, interval, 0), _is_scaled=True, _likely_most=most)
    is_possible = plain.low < (twin.ratio or 0) < plain.high
    if is_narrower and is_possible and twin._is_flagged and not plain._is_flagged:
        return twin
    return replace(plain, _at_one_speed=twin)
