"""The layout of TurboTransformers."""

from scopeline._model.selection import select
from scopeline._model.table import Table, table_of
from scopeline._model.timed import TIME_KEYS, Timed, timed, with_shares
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import label, milliseconds
from scopeline._report.render.as_text import with_notes
from scopeline._report.views.request import Request, View


def _rows(data: ProfileData, request: Request) -> list[Timed]:
    guard = data.guard
    rows = [
        timed(row)._replace(path="/".join(row.parts[row.parts[0] == guard :]))
        for row in select(data, request._replace(match="").query(tree=False, by_gpu=True))
        if row.parts != (guard,)
    ]
    if request.sort is None:
        rows.sort(key=lambda row: (row.thread or 0, row.total_ns))
    # Its own arithmetic, which counts nested time twice.
    return [row for row in with_shares(rows) if request.match in row.path]


def turbo_table(data: ProfileData, request: Request) -> Table:
    return table_of(_rows(data, request), f"path device thread {TIME_KEYS} percent")


def turbo(data: ProfileData, request: Request, title: str | None = None) -> str:
    rows, notes = request.largest(_rows(data, request))
    lines = [f"{printable(title or data.guard or 'profile')} Time line:"] + [
        f"{label(row, row.path)} , {milliseconds(row.total_ns)}, {row.percent:g} %" for row in rows
    ]
    return with_notes(lines, notes, data, request.style)


VIEWS = {"turbo": View(turbo, turbo_table)}
