"""What a caller asks of a view, and what a module of this package offers in its VIEWS."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from scopeline._model.selection import make_query
from scopeline._model.table import Table
from scopeline._native import DEFAULT_TOP, ProfileData, Query, Style
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_text import as_text
from scopeline._report.section import Section

_Row = TypeVar("_Row")
_EVERY_OPTION = "sort category device threads"


class Request(NamedTuple):
    """None leaves the choice to the view."""

    sort: str | None = None
    match: str = ""
    category: str = ""
    device: str | None = None
    threads: bool | None = None
    top: int | None = None
    top_ranks: int = 16  # unless `top` is None
    iterations: int | None = None
    style: Style = Style(LOG_WIDTH)

    def query(self, by: str = "path", *, tree: bool = True, by_gpu: bool = False) -> Query:
        """For the rows that pass its filters."""
        filters: dict[str, Any] = {"match": self.match, "category": self.category}
        filters |= {"device": self.device, "threads": bool(self.threads)}
        return make_query(by, self.sort, tree=tree, by_gpu=by_gpu, **filters)

    def sorted(self, rows: Sequence[_Row]) -> list[_Row]:
        """Largest first within each thread, for rows that no query has sorted."""
        sort = self.sort or "total"
        field = {"calls": "calls", "ave": "mean_ns"}.get(sort, f"{sort}_ns")

        def order(row: _Row) -> tuple[int, bool, float]:
            value = getattr(row, field)
            return getattr(row, "thread", None) or 0, value is None, -(value or 0)

        return sorted(rows, key=order)

    def largest(
        self,
        rows: Sequence[_Row],
        size_of: Callable[[Any], float] = lambda row: getattr(row, "gpu_ns", 0) or row.total_ns,
        noun: str = "",
    ) -> tuple[list[_Row], list[str]]:
        """The top rows of each thread, in the order given, and a note if that leaves any out.

        With a sort key the largest are taken to come first already, unless the rows have a `noun`,
        as those of a view with several tables do.
        """
        top = self.top and (self.top_ranks if noun == "ranks" else self.top)
        ranked = rows if self.sort and not noun else sorted(rows, key=size_of, reverse=True)
        by_thread: dict[int | None, list[int]] = {}
        for row in ranked:
            by_thread.setdefault(getattr(row, "thread", None), []).append(id(row))
        kept = {row for ranking in by_thread.values() for row in ranking[:top]}
        more = f"{len(rows) - len(kept):,} more {noun}".strip()
        note = f"{more} not shown: {self.style.unfold} shows every row."
        return [row for row in rows if id(row) in kept], [note] * (len(kept) < len(rows))


class View(NamedTuple):
    text: Callable[[ProfileData, Request], str]
    table: Callable[[ProfileData, Request], Table]  # has every row, whatever the request's `top`
    top: int | None = None  # unless the caller chooses
    takes: str = _EVERY_OPTION  # those that mean something here, beside match and top


def view_of(
    sections: Callable[[ProfileData, Request], list[Section]],
    table: Callable[[ProfileData, Request], Table],
    takes: str = _EVERY_OPTION,
) -> View:
    def text(data: ProfileData, request: Request) -> str:
        return as_text(sections(data, request), data, request.style)

    return View(text, table, DEFAULT_TOP, takes)
