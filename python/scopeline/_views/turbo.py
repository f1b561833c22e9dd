"""The layout of TurboTransformers."""

from scopeline._native import ProfileData, printable
from scopeline._selection import make_query, select
from scopeline._views.fixed_layout import label, milliseconds, one_time, with_warnings
from scopeline._views.request import Request


def turbo(data: ProfileData, request: Request, title: str | None = None) -> str:
    guard = data.guard
    query = make_query("path", request.sort, threads=bool(request.threads), by_gpu=True)
    rows = [row for row in select(data, query) if row.parts != (guard,)]
    if request.sort is None:
        rows.sort(key=lambda row: (row.thread or 0, one_time(row)))
    # Its own arithmetic, which counts nested time twice.
    whole = sum(one_time(row) for row in rows) or 1

    lines = [f"{printable(title or guard or 'profile')} Time line:"]
    for row in rows:
        path = "/".join(row.parts[1:]) if row.parts[0] == guard else row.path
        if request.match in path:
            percent = 100 * one_time(row) / whole
            lines.append(f"{label(row, path)} , {milliseconds(one_time(row))}, {percent:g} %")
    return with_warnings(lines, data)
