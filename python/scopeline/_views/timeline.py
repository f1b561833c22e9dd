"""The time line, by path and by name. C++ programs print the same one, so the text is native."""

from scopeline._native import ProfileData
from scopeline._selection import make_query
from scopeline._views.request import Request


def timeline(data: ProfileData, request: Request) -> str:
    return _format("path", data, request)


def flat(data: ProfileData, request: Request) -> str:
    return _format("name", data, request)


def _format(by: str, data: ProfileData, request: Request) -> str:
    threads = bool(request.threads)
    query = make_query(
        by,
        request.sort,
        tree=True,
        threads=threads,
        match=request.match,
        category=request.category,
        device=request.device,
    )
    return data.timeline(query, request.top, request.style)
