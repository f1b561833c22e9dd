"""For views with one set of times in a row: the GPU's where it was measured, else the row's own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline._row import Row
    from scopeline._table import Cells

TIME_COLUMNS = {
    **dict.fromkeys(("calls", "total_ns", "self_ns", "min_ns", "max_ns"), int),
    "mean_ns": float,
}


def times_of(row: Row) -> Cells:
    times = {**row.gpu.__getstate__(), "total_ns": row.gpu_ns} if row.gpu else row.__getstate__()
    return {key: times[key] for key in TIME_COLUMNS}


def largest_first(rows: list[Cells], sort: str | None) -> list[Cells]:
    """Within each thread."""
    key = {"calls": "calls", "ave": "mean_ns"}.get(sort or "", f"{sort or 'total'}_ns")
    return sorted(rows, key=lambda row: (row["thread"] or 0, row[key] is None, -(row[key] or 0)))
