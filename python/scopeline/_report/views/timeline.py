"""The time line, by path and by name. C++ programs print the same one, so the text is native."""

from scopeline._model.selection import select
from scopeline._model.table import Table, table_of_rows
from scopeline._native import DEFAULT_TOP, ProfileData
from scopeline._report.views.request import Request, View


def _view(by: str) -> View:
    def text(data: ProfileData, request: Request) -> str:
        return data.timeline(request.query(by), request.top, request.style)

    def table(data: ProfileData, request: Request) -> Table:
        return table_of_rows(select(data, request.query(by)))

    return View(text, table, DEFAULT_TOP)


VIEWS = {"timeline": _view("path"), "flat": _view("name")}
