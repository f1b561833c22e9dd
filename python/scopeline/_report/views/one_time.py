"""For views with one set of times in a row: the GPU's where it was measured, else the row's own."""

from scopeline._model.row import Row
from scopeline._model.table import Cells

TIME_COLUMNS = {
    "timed_on": str,
    **dict.fromkeys(("calls", "total_ns", "self_ns", "min_ns", "max_ns"), int),
    "mean_ns": float,
}


def times_of(row: Row) -> Cells:
    times = {**row.gpu.__getstate__(), "total_ns": row.gpu_ns} if row.gpu else row.__getstate__()
    times["timed_on"] = "gpu" if row.gpu else row.device
    return {key: times[key] for key in TIME_COLUMNS}


def with_shares(rows: list[Cells], whole: int | None = None) -> list[Cells]:
    """Adds each total's percentage of `whole`, or else of the sum of them all."""
    whole = whole or sum(row["total_ns"] for row in rows) or 1
    return [row | {"percent": 100 * row["total_ns"] / whole} for row in rows]


def largest_first(rows: list[Cells], sort: str | None) -> list[Cells]:
    """Within each thread."""
    key = {"calls": "calls", "ave": "mean_ns"}.get(sort or "", f"{sort or 'total'}_ns")
    return sorted(
        rows, key=lambda row: (row.get("thread") or 0, row[key] is None, -(row[key] or 0))
    )
