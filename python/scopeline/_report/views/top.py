"""Cuts a list of rows for a view that has no fold of its own."""

from collections.abc import Callable, Iterable

from scopeline._model.table import Cells
from scopeline._report.views.request import Request


def _time_of(row: Cells) -> float:
    return float(row.get("gpu_ns") or row["total_ns"])


def largest(
    rows: list[Cells], key: str, count: int | None, request: Request, what: str = "more"
) -> tuple[list[Cells], list[str]]:
    """Of all the rows together, whatever their order."""
    return top_rows(rows, Request(top=count, style=request.style), lambda row: row[key], what)


def top_rows(
    every_row: Iterable[Cells],
    request: Request,
    size_of: Callable[[Cells], float] = _time_of,
    what: str = "more",
) -> tuple[list[Cells], list[str]]:
    """The largest rows of each thread, in the order given, and a note if that leaves any out.

    A view with several tables says in `what` which rows the note counts.
    """
    rows = list(every_row)
    if request.top is None:
        return rows, []
    # With a sort key the largest come first already. A view's own order may be any.
    ranked = rows if request.sort else sorted(rows, key=size_of, reverse=True)
    by_thread: dict[int | None, list[int]] = {}
    for row in ranked:
        by_thread.setdefault(row.get("thread"), []).append(id(row))
    kept = {row for ranking in by_thread.values() for row in ranking[: request.top]}
    note = f"{len(rows) - len(kept):,} {what} not shown: {request.style.unfold} shows every row."
    return [row for row in rows if id(row) in kept], [note] * (len(kept) < len(rows))
