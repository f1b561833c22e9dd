"""Where each thread stood at the last checkpoint of a process that had not stopped."""

from scopeline._model.records import OpenScope
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import text
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of

_COLUMNS = [
    Column("open scope", lambda row: f"{row.title}, {row.thread_name}: {row.path}", text),
    Column("calls", "open"),
    Column("open for", "open_ns"),
]
_NOTHING_OPEN = (
    "No scope was open. Only the checkpoints of a process that has not stopped list any."
)


def open_table(data: ProfileData, request: Request) -> Table:
    rows = (row for row in data.open_scopes() if request.match in row.path)
    return table_of(rows, "path rank host pid thread_name open open_ns innermost")


def open_section(scopes: list[OpenScope], request: Request) -> Section:
    matching = [row for row in scopes if request.match in row.path]
    rows, omitted = request.largest(matching, lambda row: row.open_ns)
    bar = share_of_largest(rows, "open_ns")
    return Section("open", _COLUMNS, rows, bar, omitted if rows else [_NOTHING_OPEN])


def open_scopes(data: ProfileData, request: Request) -> list[Section]:
    return [open_section(data.open_scopes(), request)]


VIEWS = {"open": view_of(open_scopes, open_table, takes="")}
