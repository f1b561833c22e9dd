"""Where each thread stood at the last checkpoint of a process that had not stopped."""

from scopeline._model.table import Cells, Table
from scopeline._native import DEFAULT_TOP, ProfileData, Style, lay_out, printable
from scopeline._report.formatting import duration
from scopeline._report.views.figures import with_paragraphs
from scopeline._report.views.request import Request
from scopeline._report.views.top import largest
from scopeline._report.views.view import View

# open_ns is the mean age of the open calls, of which tasks can have several.
_COLUMNS = {
    **{"path": str, "rank": int, "host": str, "pid": int, "thread_name": str},
    **{"open": int, "open_ns": int, "innermost": bool},
}
_NOTHING_OPEN = (
    "No scope was open. Only the checkpoints of a process that has not stopped list any."
)


def open_rows(data: ProfileData) -> list[Cells]:
    processes = data.processes()
    return [
        processes[row["process"]] | row | {"thread_name": row["thread"]}
        for row in data.open_scopes()
    ]


def open_lines(rows: list[Cells], style: Style) -> str:
    longest = max(row["open_ns"] for row in rows) or 1
    lines = [
        (
            printable(f"{row['title']}, {row['thread_name']}: {row['path']}"),
            [f"{row['open']:,}", duration(row["open_ns"])],
            row["open_ns"] / longest,
        )
        for row in rows
    ]
    return lay_out(["open scope", "calls", "open for"], lines, style)


def open_table(data: ProfileData, request: Request) -> Table:
    rows = (row for row in open_rows(data) if request.match in row["path"])
    return Table(_COLUMNS, ({key: row[key] for key in _COLUMNS} for row in rows))


def open_scopes(data: ProfileData, request: Request) -> str:
    matching = [row for row in open_rows(data) if request.match in row["path"]]
    rows, notes = largest(matching, "open_ns", request.top, request)
    if not rows:
        return with_paragraphs([], [_NOTHING_OPEN], data, request)
    return with_paragraphs([open_lines(rows, request.style)], notes, data, request)


VIEWS = {"open": View(open_scopes, open_table, DEFAULT_TOP, takes="")}
