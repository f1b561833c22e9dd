"""What a scrape reads: the totals of a live profiler, or of a folder's checkpoints."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from scopeline._io.following import FollowedRun
from scopeline._model.selection import make_query, select
from scopeline._model.spread import Spread, spreads_of
from scopeline._native import ProfileData, flush_folder
from scopeline._recording.profiler import Profiler

# No metric depends on events or samples, and every process that is running is incomplete.
_NO_LOSSES = "events", "operator_calls", "incomplete", "torn_samples", "stacks"


class Totals(NamedTuple):
    spreads: dict[str, Spread]
    counts: Counter[tuple[str, str]]  # by path and name
    dropped: Counter[str]

    @staticmethod
    def of(data: ProfileData) -> Totals:
        query = make_query("joined_path", None, merge_devices=True)
        counts: Counter[tuple[str, str]] = Counter()
        for row in select(data, query) if data.has_figures else ():
            counts.update({(row.path, name): total for name, total in row.counts.items()})
        dropped = {cause: n for cause, n in data.dropped.items() if cause not in _NO_LOSSES}
        return Totals(spreads_of(data), counts, Counter(dropped))

    @staticmethod
    def sum(parts: Iterable[Totals]) -> Totals:
        whole = Totals({}, Counter(), Counter())
        for part in parts:
            for path, spread in part.spreads.items():
                known = whole.spreads.get(path)
                whole.spreads[path] = known.plus(spread) if known else spread
            whole.counts.update(part.counts)
            whole.dropped.update(part.dropped)
        return whole


class FolderTotals:
    """Those of its latest run."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._run = FollowedRun[Totals](folder, lambda data, *_: Totals.of(data))

    def read(self) -> Totals:
        flush_folder(os.fsencode(self._folder))  # in case this process records into it
        self._run.refresh()
        return Totals.sum(self._run.kept.values())


def totals_of_profiler(profiler: Profiler) -> Callable[[], Totals]:
    """Workers all read the files alone. With its own live figures, each would give another sum."""
    folders: dict[str, FolderTotals] = {}

    def current() -> Totals:
        session, folder = profiler._session, profiler._folder
        if folder and not folder.is_temporary:
            return folders.setdefault(folder.path, FolderTotals(folder.path)).read()
        if session and not folder:
            return Totals.of(session.statistics())
        has_started = session or profiler._result is not None
        return Totals.of(profiler.snapshot()._data) if has_started else Totals.sum(())

    return current
