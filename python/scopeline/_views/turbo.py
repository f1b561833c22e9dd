"""The layout of TurboTransformers."""

from scopeline._native import ProfileData, printable
from scopeline._selection import make_query, select
from scopeline._views.fixed_layout import label, milliseconds, with_warnings
from scopeline._views.request import Request


def turbo(data: ProfileData, request: Request, title: str | None = None) -> str:
    guard = data.guard
    query = make_query("path", request.sort, threads=bool(request.threads))
    rows = [row for row in select(data, query) if row.parts != (guard,)]
    if request.sort is None:
        rows.sort(key=lambda row: (row.thread or 0, row.total_ns))
    # Its own arithmetic, which counts nested time twice.
    whole = sum(row.total_ns for row in rows) or 1

    lines = [f"{printable(title or guard or 'profile')} Time line:"]
    for row in rows:
        path = "/".join(row.parts[1:]) if row.parts[0] == guard else row.path
        if request.match in path:
            percent = 100 * row.total_ns / whole
            lines.append(f"{label(row, path)} , {milliseconds(row.total_ns)}, {percent:g} %")
    return with_warnings(lines, data)
