"""The time line, by path and by name. C++ programs print the same one, so the text is native."""

from scopeline._native import DEFAULT_TOP, ProfileData, Query
from scopeline._selection import make_query, select
from scopeline._table import Table, table_of_rows
from scopeline._views.request import Request
from scopeline._views.view import View


def timeline(data: ProfileData, request: Request) -> str:
    return data.timeline(_query("path", request), request.top, request.style)


def flat(data: ProfileData, request: Request) -> str:
    return data.timeline(_query("name", request), request.top, request.style)


def timeline_table(data: ProfileData, request: Request) -> Table:
    return table_of_rows(select(data, _query("path", request)))


def flat_table(data: ProfileData, request: Request) -> Table:
    return table_of_rows(select(data, _query("name", request)))


def _query(by: str, request: Request) -> Query:
    return make_query(
        by,
        request.sort,
        tree=True,
        threads=bool(request.threads),
        match=request.match,
        category=request.category,
        device=request.device,
    )


VIEWS = {
    "timeline": View(timeline, timeline_table, DEFAULT_TOP),
    "flat": View(flat, flat_table, DEFAULT_TOP),
}
