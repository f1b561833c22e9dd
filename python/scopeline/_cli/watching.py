"""Follows a folder of checkpoints, and lays out what changed in them."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from scopeline._folders import latest_run
from scopeline._loading import files_of, read
from scopeline._native import ProfileData, Style, format_duration, lay_out, paragraph, printable
from scopeline._selection import make_query, select
from scopeline._table import Table
from scopeline._views.open_scopes import open_lines, open_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline._table import Cells

_COLUMNS = {
    "path": str,
    "calls": int,
    "calls_per_second": float,
    "mean_ns": float,
    "percent": float,
}
_SILENT_AFTER_INTERVALS, _GRACE_NS = 3, 2e9


@dataclass
class _Reading:
    """What is kept of one version of a file."""

    stamp: tuple[int, int]
    process: Cells
    wall: int
    scopes: dict[str, tuple[int, int, float]]  # calls, total, time in finished calls
    steps: tuple[int, int, int]  # count, time, samples
    open: list[Cells]

    @staticmethod
    def of(data: ProfileData, stamp: tuple[int, int]) -> _Reading:
        rows = select(data, make_query("spelling", None, merge_devices=True))
        series = (data.step_series(1) or [{}])[0]
        return _Reading(
            stamp,
            (data.processes() or [{}])[0],
            data.wall_ns,
            {row.path: (row.calls, row.total_ns, (row.mean_ns or 0) * row.calls) for row in rows},
            (series.get("steps", 0), series.get("total_ns", 0), series.get("samples") or 0),
            [row for row in open_rows(data) if row["innermost"]],
        )

    @property
    def age(self) -> int:
        return max(time.time_ns() - self.stamp[0], 0)

    @property
    def state(self) -> str:
        if not self.process.get("incomplete"):
            return "finished"
        patience = _SILENT_AFTER_INTERVALS * self.process["interval_ns"] + _GRACE_NS
        return "silent" if self.age > patience else "running"

    @property
    def group(self) -> tuple[str, int | None]:
        """What a process shares with its workers."""
        return self.process.get("family", ""), self.process.get("rank")

    @property
    def life(self) -> range:
        start = self.process.get("unix_start_ns") or 0
        return range(start, start + max(self.process.get("length_ns") or 0, 1))


_NOTHING = _Reading((0, 0), {}, 0, {}, (0, 0, 0), [])
_Span = tuple[_Reading, _Reading]  # the one before, the latest


class Watcher:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._readings: dict[str, _Span] = {}

    def refresh(self) -> None:
        files: list[str] = []
        with suppress(ValueError):  # the job has yet to write
            files = latest_run(self.folder, files_of(self.folder))[0]
        self._readings = {file: pair for file in files if (pair := self._reread(file))}

    @property
    def is_empty(self) -> bool:
        return not self._readings

    @property
    def is_over(self) -> bool:
        return {latest.state for _, latest in self._readings.values()} == {"finished"}

    def table(self) -> Table:
        return Table(_COLUMNS, self._rates())

    def screen(self, style: Style, rows: int | None) -> str:
        if self.is_empty:
            return paragraph(f"Waiting for a checkpoint in {printable(self.folder)}", style)
        blocks = [paragraph(self._status(), style)]
        open_now = sorted(
            (row for _, latest in self._readings.values() for row in latest.open),
            key=lambda row: -row["open_ns"],
        )[: rows and max(rows // 3, 1)]
        if rates := self._rates()[: rows and max(rows - len(open_now), 1)]:
            heading = ["scope", "calls", "calls/s", "mean", "% wall"]
            blocks.append(lay_out(heading, list(map(_rate_line, rates)), style))
        if open_now:
            blocks.append(open_lines(open_now, style))
        return "\n".join(blocks)

    def _reread(self, file: str) -> _Span | None:
        known = self._readings.get(file)
        try:
            status = os.stat(file)
            stamp = status.st_mtime_ns, status.st_ino
            if known and known[1].stamp == stamp:
                return known
            latest = _Reading.of(read([file], events=False)._data, stamp)
        except (OSError, ValueError):
            return known
        before, previous = known or (_NOTHING, _NOTHING)
        if latest.wall == previous.wall:  # a schedule is skipping steps
            return before, latest
        was_reset = latest.wall < previous.wall or any(
            latest.scopes.get(path, (0,))[0] < counts[0] for path, counts in previous.scopes.items()
        )
        return _NOTHING if was_reset else previous, latest

    def _spans(self) -> list[_Span]:
        """The latest interval of each running process. Until there is one, the whole run."""
        pairs = self._readings.values()
        running = [pair for pair in pairs if pair[1].state == "running"]
        if all(before is _NOTHING for before, _ in running):
            return [(_NOTHING, latest) for _, latest in pairs]
        # Workers that last for an epoch can come and go between two checkpoints of their parent.
        leads = _leads(running)
        return running + [
            (before, latest)
            for before, latest in pairs
            if latest.state == "finished"
            and (lead := leads.get(latest.group))
            and lead[0].stamp[0] < latest.stamp[0] <= lead[1].stamp[0]
        ]

    def _rates(self) -> list[Cells]:
        calls: dict[str, int] = defaultdict(int)
        for _, latest in self._readings.values():
            for path, counts in latest.scopes.items():
                calls[path] += counts[0]
        sums = {path: [0.0] * 4 for path in calls}  # calls a second, share, calls, their time
        spans = self._spans()
        for (before, latest), wall in zip(spans, _walls(spans), strict=True):
            for path, counts in latest.scopes.items():
                earlier = before.scopes.get(path, (0, 0, 0))
                more, total, finished = (
                    now - then for now, then in zip(counts, earlier, strict=True)
                )
                for at, value in enumerate((more * 1e9 / wall, total / wall, more, finished)):
                    sums[path][at] += max(value, 0)
        # A launcher has a file, but no scopes.
        ranks = len({latest.process.get("rank") for _, latest in spans if latest.scopes}) or 1
        rows: list[Cells] = [
            {
                "path": path,
                "calls": calls[path],
                "calls_per_second": rate,
                "mean_ns": finished / more if more else None,
                "percent": 100 * share / ranks,
            }
            for path, (rate, share, more, finished) in sums.items()
        ]
        return sorted(rows, key=lambda row: -row["percent"])

    def _status(self) -> str:
        latest = [pair[1] for pair in self._readings.values()]
        by_state: dict[str, list[_Reading]] = defaultdict(list)
        for reading in latest:
            by_state[reading.state].append(reading)
        counts = ", ".join(f"{len(group):,} {state}" for state, group in sorted(by_state.items()))
        newest = format_duration(min(reading.age for reading in latest))
        text = f"{printable(self.folder)}: {counts}; written {newest} ago."
        if silent := by_state.get("silent"):
            longest = max(silent, key=lambda reading: reading.age)
            text += f" Nothing from {longest.process['title']} for {format_duration(longest.age)}."
        recent = any(before is not _NOTHING for before, _ in self._spans())
        period = "the latest interval" if recent else "the whole run"
        return f"{text} Rates are over {period}.{self._pace()}"

    def _pace(self) -> str:
        changes = [
            [now - then for now, then in zip(latest.steps, before.steps, strict=True)]
            for before, latest in self._spans()
        ]
        changes = [change for change in changes if change[0] > 0 and change[1] > 0]
        if not changes:
            return ""
        done = max(latest.steps[0] for _, latest in self._readings.values())
        mean = sum(change[1] for change in changes) / sum(change[0] for change in changes)
        rate = sum(samples * 1e9 / spent for _, spent, samples in changes)
        return f" {done:,} steps, {format_duration(mean)} each" + (
            f", {rate:,.1f} samples/s." if rate else "."
        )


def _leads(spans: list[_Span]) -> dict[tuple[str, int | None], _Span]:
    """The process of each group that started the others."""
    by_age = sorted(
        spans, key=lambda span: (span[1].process.get("is_child", 0), span[1].life.start)
    )
    return {span[1].group: span for span in reversed(by_age)}


def _walls(spans: list[_Span]) -> list[float]:
    """The time that each span's calls are spread over, which is the job's and not a worker's."""
    leads = _leads(spans)
    lives: dict[int | None, list[range]] = defaultdict(list)
    for (_, rank), (before, latest) in leads.items():
        if before is _NOTHING:
            lives[rank].append(latest.life)
    walls: dict[tuple[str, int | None], float] = {}
    for group, (before, latest) in leads.items():
        walls[group] = latest.wall - before.wall
        if before is _NOTHING:  # programs of one launch may have run one after another
            every = lives[group[1]]
            extent = max(life.stop for life in every) - min(life.start for life in every)
            walls[group] *= min(extent, sum(map(len, every))) / len(latest.life)
    return [max(latest.wall - before.wall, walls[latest.group], 1) for before, latest in spans]


def _rate_line(row: Cells) -> tuple[str, list[str], float]:
    mean = "-" if row["mean_ns"] is None else format_duration(row["mean_ns"])
    cells = [f"{row['calls']:,}", f"{row['calls_per_second']:,.1f}", mean, f"{row['percent']:.1f}%"]
    return printable(row["path"]), cells, row["percent"] / 100
