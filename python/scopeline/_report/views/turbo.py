"""The layout of TurboTransformers."""

from scopeline._model.selection import make_query, select
from scopeline._model.table import Table
from scopeline._native import ProfileData, printable
from scopeline._report.views.figures import label
from scopeline._report.views.fixed_layout import milliseconds, with_notes
from scopeline._report.views.one_time import TIME_COLUMNS, times_of, with_shares
from scopeline._report.views.request import Request
from scopeline._report.views.top import top_rows
from scopeline._report.views.view import View

_COLUMNS = {"path": str, "device": str, "thread": int, **TIME_COLUMNS, "percent": float}


def turbo_table(data: ProfileData, request: Request) -> Table:
    guard = data.guard
    query = make_query(
        "path",
        request.sort,
        threads=bool(request.threads),
        by_gpu=True,
        category=request.category,
        device=request.device,
    )
    rows = [
        {
            "path": "/".join(row.parts[1:]) if row.parts[0] == guard else row.path,
            "device": row.device,
            "thread": row.thread,
            **times_of(row),
        }
        for row in select(data, query)
        if row.parts != (guard,)
    ]
    if request.sort is None:
        rows.sort(key=lambda row: (row["thread"] or 0, row["total_ns"]))
    # Its own arithmetic, which counts nested time twice.
    return Table(_COLUMNS, [row for row in with_shares(rows) if request.match in row["path"]])


def turbo(data: ProfileData, request: Request, title: str | None = None) -> str:
    rows, notes = top_rows(turbo_table(data, request).rows, request)
    lines = [f"{printable(title or data.guard or 'profile')} Time line:"] + [
        f"{label(row, row['path'])} , {milliseconds(row['total_ns'])}, {row['percent']:g} %"
        for row in rows
    ]
    return with_notes(lines, notes, data, request)


VIEWS = {"turbo": View(turbo, turbo_table)}
