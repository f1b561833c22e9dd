"""The ranks' steps side by side. A step is work and waiting, and ranks trade one for the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from scopeline._model.records import Rank, StepSeries, WaitingScope

Times = NDArray[np.float64]

_LEAST_SHARE_OF_STEPS = 0.5  # that the periods of all ranks have in common, to go by those


@dataclass
class Columns:
    """A row for each rank, and a column for each step or stretch of steps."""

    spans: list[tuple[int, int]]  # the first and last step of each
    steps: Times  # how many each has
    durations: Times
    waits: Times

    @property
    def work(self) -> Times:
        return self.durations - self.waits

    @property
    def time(self) -> float:
        return float(np.median(self.durations.sum(axis=1)))


@dataclass
class Pace:
    ranks: list[int]
    whole: Columns  # nearly all that every rank has recorded
    single: Columns | None = None  # a fair sample of single steps, if there are steps
    itemised: list[Times] = field(default_factory=list)  # a few steps' waits, by rank and in order
    errors: Times | None = None  # without steps: the standard error of each rank's waiting
    units: list[float] = field(default_factory=list)  # how much of `whole` each rank has recorded

    @property
    def steps(self) -> int:
        return int(self.whole.steps.sum())


def pace_in_steps(series: Mapping[int, StepSeries]) -> Pace | None:
    """Of the steps that all ranks recorded. Each must have timed its waits."""
    every = list(series.values())
    single, periods = _sampled_steps(every), _common_periods(every)
    common = min(one.steps for one in every)
    covered = periods.steps.sum()
    is_better = covered > len(single.spans) and covered >= _LEAST_SHARE_OF_STEPS * common
    whole = periods if is_better else single
    if not single.spans:
        return None
    shared = reduce(set.intersection, (set(one.sample.itemised) for one in every))
    lists = ([one.sample.itemised[number] for one in every] for number in shared)
    itemised = [np.array(rows, float) for rows in lists if len(set(map(len, rows))) == 1]
    units = [one.steps / whole.steps.sum() for one in every]
    return Pace(list(series), whole, single, itemised, units=units)


def _sampled_steps(every: Sequence[StepSeries]) -> Columns:
    samples = [
        [np.frombuffer(column, np.int64) for column in (one.numbers, one.durations, one.waits)]
        for one in (series.sample for series in every)
    ]
    numbers = reduce(np.intersect1d, (sample[0] for sample in samples))
    chosen = [np.intersect1d(numbers, sample[0], return_indices=True)[2] for sample in samples]
    durations, waits = (
        np.array([sample[column][at] for sample, at in zip(samples, chosen, strict=True)], float)
        for column in (1, 2)
    )
    spans = [(number, number) for number in numbers.tolist()]
    return Columns(spans, np.ones(len(spans)), durations, np.clip(waits, 0, durations))


def _common_periods(every: Sequence[StepSeries]) -> Columns:
    """A rank that has gone further may have joined its periods in pairs."""
    starts = {one.first_step for one in every}
    ends = reduce(set.intersection, ({period.last_step for period in one.periods} for one in every))
    lasts = sorted(ends) if len(starts) == 1 else []
    sums = np.zeros((3, len(every), len(lasts) + 1))  # the last has what is not common
    firsts = [0] * (len(lasts) + 1)
    for row, one in enumerate(every):
        columns = np.searchsorted(lasts, [period.last_step for period in one.periods])
        times = [(period.steps, period.total_ns, period.waiting_ns) for period in one.periods]
        np.add.at(sums[:, row].T, columns, np.array(times, float))
    for period in reversed(every[0].periods):
        firsts[np.searchsorted(lasts, period.last_step)] = period.first_step
    steps, durations, waits = sums[:, :, :-1]
    spans = list(zip(firsts, lasts, strict=False))
    return Columns(spans, steps[0], durations, np.clip(waits, 0, durations))


def pace_without_steps(ranks: Sequence[Rank]) -> Pace | None:
    """One column. Checkpoints end at different moments, so theirs count as many calls each."""
    by_path: dict[int, list[int]] = defaultdict(list)
    for rank in ranks:
        for scope in rank.waits:
            by_path[scope.path].append(_steady(scope)[0])
    evens_out = any(rank.incomplete for rank in ranks)
    rows = []
    for rank in ranks:
        waiting = variance = counted = own = 0.0
        for scope in rank.waits:
            calls, time, deviations = _steady(scope)
            if evens_out and calls and len(by_path[scope.path]) < len(ranks):
                return None  # as in a pipeline: nothing says how far each had come
            share = min(by_path[scope.path]) / calls if evens_out and calls else 1
            waiting, variance = waiting + share * time, variance + share**2 * deviations
            counted, own = counted + share * calls, own + calls
        if not counted:
            return None
        automatic = [scope.first_end_ns for scope in rank.waits if scope.is_automatic]
        time = max(rank.wall_ns - min(automatic, default=0), 0) * counted / own
        rows.append((time, waiting, variance**0.5, own / counted))
    times, waits, errors, units = np.array(rows).T
    durations = np.full((len(ranks), 1), max(times.min(), waits.max()))
    whole = Columns([(0, 0)], np.zeros(1), durations, waits[:, None])
    return Pace([rank.rank for rank in ranks], whole, errors=errors, units=units.tolist())


def _steady(scope: WaitingScope) -> tuple[int, float, float]:
    """Calls, time and squared deviations. A collective's longest wait may be for start-up."""
    calls, time, deviations = scope.calls, scope.finished_ns, scope.squared_deviations
    if not scope.is_automatic:
        return calls, time, deviations
    if calls < 2:
        return 0, 0, 0
    deviations -= (scope.max_ns - time / calls) ** 2 * calls / (calls - 1)
    return calls - 1, time - scope.max_ns, max(deviations, 0)
