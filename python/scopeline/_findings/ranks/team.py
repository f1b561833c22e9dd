"""What the rules know of all ranks together. A single process is a team of one."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

from scopeline._findings.growth import growth_of
from scopeline._findings.job import Job
from scopeline._findings.jobs import jobs_of, series_by_rank
from scopeline._findings.ranks.hangs import Hang, dead_among, desertion_among, hang_among
from scopeline._findings.ranks.stands import Stand, stands_of
from scopeline._model.records import Rank, Resources, StepSeries
from scopeline._native import ProfileData

if TYPE_CHECKING:
    from scopeline._findings.ranks.balance import Straggling
    from scopeline._findings.ranks.pace import Pace

_MOST_JOBS = 16
_IN_STEP = 1.5  # ranks that wait for each other take about equally long


class Team:
    def __init__(self, data: ProfileData) -> None:
        self.data = data
        self.every_series = series_by_rank(data)
        #: Of merged runs, each rank's longest.
        self.series: dict[int | None, StepSeries] = {
            rank: max(every, key=lambda one: one.steps) for rank, every in self.every_series.items()
        }

    @cached_property
    def ranks(self) -> list[Rank]:
        return self.data.ranks()

    @property
    def absent_ranks(self) -> int:
        return max(self.data.world_size - len(self.ranks), 0)

    @cached_property
    def pace(self) -> Pace | None:
        """None unless every rank's waits are known."""
        if len(self.ranks) < 2:
            return None
        from scopeline._findings.ranks.pace import pace_in_steps, pace_without_steps

        if stepping := self._stepping:
            pace = pace_in_steps(stepping)
            times = pace.whole.durations.sum(axis=1) if pace else None
            return pace if times is not None and times.max() <= _IN_STEP * times.min() else None
        # Totals hold the waits of start-up, and of steps that not all ranks have recorded.
        return None if self.series and self.is_automatic else pace_without_steps(self.ranks)

    @cached_property
    def is_automatic(self) -> bool:
        return any(scope.is_automatic for rank in self.ranks for scope in rank.waits)

    @cached_property
    def straggling(self) -> Straggling | None:
        from scopeline._findings.ranks.balance import steady_stragglers

        return steady_stragglers(self.pace) if self.pace else None

    @cached_property
    def is_pipeline(self) -> bool:
        """Whether its ranks mostly wait for messages from one other."""
        names = self.data.names()
        times: Counter[bool] = Counter()
        for scope in (scope for rank in self.ranks for scope in rank.waits):
            name = names[scope.path].lower()
            times["send" in name or "recv" in name] += scope.finished_ns
        return times[True] > times[False]

    @cached_property
    def stands(self) -> list[Stand]:
        return stands_of(self.data)

    @cached_property
    def dead(self) -> list[Stand]:
        return dead_among(self.stands)

    @cached_property
    def hang(self) -> Hang | None:
        return None if self.dead else hang_among(self.stands, self.series)

    @cached_property
    def desertion(self) -> Hang | None:
        return desertion_among(self.stands)

    @cached_property
    def jobs(self) -> list[Job]:
        """Of many ranks, those that stand out in any way, and a few of the rest."""
        numbers = [rank.rank for rank in self.ranks]
        if len(numbers) <= _MOST_JOBS:
            return jobs_of(self.data, self.every_series)
        slow = self.straggling.rows[:4] if self.straggling else []
        chosen = [numbers[0], *(self.pace.ranks[row] for row in slow if self.pace)]
        for measure in _longest_work, _memory_growth:
            chosen += sorted(self.series, key=lambda rank: measure(self.series[rank]))[-2:]  # type: ignore[arg-type]
        chosen += [one.rank for one in sorted(self.data.resources(), key=_tensor_growth)[-1:]]  # type: ignore[misc]
        chosen += numbers[:: len(numbers) // (_MOST_JOBS - len(chosen))]
        return jobs_of(self.data, self.every_series, sorted(set(chosen) - {None}))

    def job_of(self, rank: int) -> Job | None:
        return next((job for job in self.jobs if job.rank == rank), None)

    @property
    def _stepping(self) -> dict[int, StepSeries]:
        """Every rank's steps, or else none."""
        found = {one.rank: self.series.get(one.rank) for one in self.ranks}
        timed = {rank: one for rank, one in found.items() if one and one.waiting_ns is not None}
        return timed if len(timed) == len(found) else {}


def _longest_work(series: StepSeries) -> int:
    return max((step.total_ns - (step.waiting_ns or 0) for step in series.slowest), default=0)


def _memory_growth(series: StepSeries) -> int:
    return growth_of([one.resident_bytes for one in series.periods if one.resident_bytes])


def _tensor_growth(resources: Resources) -> int:
    return sum(growth_of(one.history) for device in resources.tensors for one in device.growing)
