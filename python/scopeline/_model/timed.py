"""For views with one set of times in a row: the GPU's where it was measured, else the row's own."""

from typing import NamedTuple

from scopeline._model.row import Row

TIME_KEYS = "timed_on calls total_ns self_ns min_ns max_ns mean_ns"


class Timed(NamedTuple):
    name: str
    path: str
    device: str | None
    thread: int | None
    rank: int | None
    timed_on: str | None
    calls: int
    total_ns: int
    self_ns: int
    min_ns: int | None
    max_ns: int | None
    mean_ns: float | None
    percent: float = 0
    kind: str | None = None
    calls_per_iteration: float | None = None


def timed(row: Row) -> Timed:
    times = row.gpu or row
    timed_on, total = ("gpu", row.gpu_ns or 0) if row.gpu else (row.device, row.total_ns)
    where = row.name, row.path, row.device, row.thread, row.rank, timed_on
    spread = times.min_ns, times.max_ns, times.mean_ns
    return Timed(*where, times.calls, total, times.self_ns, *spread)


def with_shares(rows: list[Timed], whole: int | None = None) -> list[Timed]:
    """Adds each total's percentage of `whole`, or else of the sum of them all."""
    whole = whole or sum(row.total_ns for row in rows) or 1
    return [row._replace(percent=100 * row.total_ns / whole) for row in rows]
