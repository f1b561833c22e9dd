"""Follows a folder of checkpoints, and keeps the last two snapshots of each."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scopeline._findings.ranks.stands import is_silent
from scopeline._io.following import FollowedRun, Stamp
from scopeline._io.reading import read
from scopeline._model.selection import make_query, select
from scopeline._model.spread import Spread, spreads_of
from scopeline._model.table import Cells, fields_of
from scopeline._native import ProfileData
from scopeline._report.views.findings import Diagnosis, diagnosis_of
from scopeline._report.views.open_scopes import open_rows

_LONGEST_WAIT, _LATENESS = 10e9, 1e9


@dataclass
class Snapshot:
    """What is kept of one version of a file."""

    stamp: Stamp
    process: Cells
    wall: int
    scopes: dict[str, tuple[int, int, float]]  # calls, total, time in finished calls
    steps: tuple[int, int, int]  # count, time, samples
    open: list[Any]
    is_automatic: bool = False
    spreads: dict[str, Spread] = field(default_factory=dict)

    @staticmethod
    def of(data: ProfileData, stamp: Stamp) -> Snapshot:
        rows = select(data, make_query("joined_path", None, merge_devices=True))
        steps = [(one.steps, one.total_ns, one.samples or 0) for one in data.step_series(1)]
        return Snapshot(
            stamp,
            next(map(fields_of, data.processes()), {}),
            data.wall_ns,
            {row.path: (row.calls, row.total_ns, (row.mean_ns or 0) * row.calls) for row in rows},
            steps[0] if steps else (0, 0, 0),
            [row for row in open_rows(data) if row.innermost],
            any(one.startswith(("phase,", "untracked")) for one in data.categories),
            spreads_of(data),
        )

    @property
    def age(self) -> int:
        return max(time.time_ns() - self.stamp[0], 0)

    @property
    def state(self) -> str:
        if not self.process.get("incomplete"):
            return "finished"
        return "silent" if is_silent(self.age, self.process["interval_ns"]) else "running"

    @property
    def group(self) -> tuple[str, int | None]:
        """What a process shares with its workers."""
        return self.process.get("family", ""), self.process.get("rank")

    @property
    def life(self) -> range:
        start = self.process.get("unix_start_ns") or 0
        return range(start, start + max(self.process.get("length_ns") or 0, 1))


NOTHING = Snapshot((0, 0), {}, 0, {}, (0, 0, 0), [])
Span = tuple[Snapshot, Snapshot]  # the one before, the latest


def _next_span(data: ProfileData, stamp: Stamp, known: Span | None) -> Span:
    latest = Snapshot.of(data, stamp)
    before, previous = known or (NOTHING, NOTHING)
    if latest.wall == previous.wall:  # a schedule is skipping steps
        return before, latest
    was_reset = latest.wall < previous.wall or any(
        latest.scopes.get(path, (0,))[0] < counts[0] for path, counts in previous.scopes.items()
    )
    return NOTHING if was_reset else previous, latest


class Watcher:
    def __init__(self, folder: str, is_once: bool = False) -> None:
        self.folder, self.is_once = folder, is_once
        self.diagnosis: Diagnosis | None = None  # of the whole run so far
        self._run = FollowedRun(folder, _next_span)
        self._diagnosed: list[Stamp] = []
        self._next_diagnosis, self._looked = 0.0, 0

    def refresh(self) -> None:
        self._read_files()
        if self.is_once:
            self._await_an_interval()
        self._diagnose()

    def _await_an_interval(self) -> None:
        def is_due(before: Snapshot, latest: Snapshot) -> bool:
            interval = latest.process.get("interval_ns", 0)
            is_new = before is NOTHING and latest.stamp in first and latest.state == "running"
            # As of the last look: a slow read must not make the job seem late.
            is_late = self._looked - latest.stamp[0] >= interval + _LATENESS
            return is_new and interval <= _LONGEST_WAIT and not is_late

        first = {latest.stamp for _, latest in self.spans}
        deadline = time.monotonic_ns() + _LONGEST_WAIT + _LATENESS
        while any(is_due(*span) for span in self.spans) and time.monotonic_ns() < deadline:
            time.sleep(0.05)
            self._read_files()

    def _read_files(self) -> None:
        self._looked = time.time_ns()
        self._run.refresh()

    @property
    def warnings(self) -> list[str]:
        return self._run.warnings

    @property
    def spans(self) -> list[Span]:
        return list(self._run.kept.values())

    @property
    def is_over(self) -> bool:
        return {latest.state for _, latest in self.spans} == {"finished"}

    def _diagnose(self) -> None:
        """It reads every file again, so it takes at most a fifth of the time."""
        stamps, start = [latest.stamp for _, latest in self.spans], time.monotonic()
        is_due = start >= self._next_diagnosis or self.is_over
        if stamps == self._diagnosed or not is_due:
            return
        self._diagnosed, self.diagnosis = stamps, None
        if any(latest.is_automatic or latest.group[1] for _, latest in self.spans):
            with suppress(OSError, ValueError):
                self.diagnosis = diagnosis_of(read(list(self._run.kept), events=False))
        self._next_diagnosis = start + 5 * (time.monotonic() - start)
