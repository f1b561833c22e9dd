"""Labels for the steps and lanes of recordings that share a page, where their own are alike."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scopeline._model.events import native_events
from scopeline._model.records import Lane, SlowStep, StepSeries, Thread
from scopeline._native import ProfileData, printable


class Recordings:
    def __init__(self, data: ProfileData, files: Sequence[str]) -> None:
        self._data, self._threads = data, data.threads
        runs = sorted({thread.run for thread in self._threads})
        has_ranks = any(thread.rank is not None for thread in self._threads)
        are_files = len(runs) == len(files) == len(set(files)) and not has_ranks
        names = files if are_files else [f"recording {at + 1}" for at in range(len(runs))]
        self._names = dict(zip(runs, names, strict=True)) if len(runs) > 1 else {}

        by_rank: dict[int | None, list[StepSeries]] = {}
        for series in data.step_series(1):
            if series.steps:
                by_rank.setdefault(series.rank, []).append(series)
        self._owners: dict[SlowStep, str] = {}
        for rank, every in by_rank.items():
            if len(every) > 1:
                for series, name in zip(every, self._steppers(rank, len(every)), strict=True):
                    self._owners |= dict.fromkeys(series.slowest, printable(name))

    def _steppers(self, rank: int | None, count: int) -> list[str]:
        """A rank's series come in the order of the threads that ended their steps."""
        stepping = [one for one in self._threads if one.is_stepping and one.rank == rank]
        names = [self._name_of(one) for one in stepping]
        if len(set(names)) < len(names):
            names = [", ".join(filter(None, [self._name_of(one), one.process])) for one in stepping]
        is_clear = len(names) == len(set(names)) == count and all(names)
        return names if is_clear else [f"series {at + 1}" for at in range(count)]

    def _name_of(self, thread: Thread) -> str:
        return self._names.get(thread.run, "")

    def owner_of(self, step: SlowStep) -> str:
        """Empty unless its rank has several series of steps."""
        return self._owners.get(step, "")

    def label_of(self, series: StepSeries) -> str:
        rank = "" if series.rank is None else f"rank {series.rank}"
        return ", ".join(filter(None, [rank, *map(self.owner_of, series.slowest[:1])]))

    def lane_titles(self, lanes: Sequence[Lane], lane_of_event: NDArray[np.uint32]) -> list[str]:
        uses = Counter(lane.title for lane in lanes)
        if not self._names or len(uses) == len(lanes):
            return [lane.title for lane in lanes]
        # Lanes come in the order of their threads, so counts of events tell whose each is.
        by_thread = np.bincount(native_events(self._data)["thread"])
        threads = np.searchsorted(by_thread.cumsum(), np.bincount(lane_of_event).cumsum())
        return [
            f"{self._name_of(self._threads[thread])}, {lane.title}"
            for lane, thread in zip(lanes, threads, strict=True)
        ]
