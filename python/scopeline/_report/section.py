"""A table as people read it. The text and the page both draw these, so they cannot disagree."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from scopeline._report import formatting


class Column:
    """`field` is a record's field, with dots for those inside it, or a function of the record.

    A `legend` explains the heading, and a `caveat` warns of the figures under it.
    """

    def __init__(
        self,
        heading: str,
        field: str | Callable[[Any], object],
        format: formatting.Format | None = None,
        *,
        legend: str = "",
        caveat: str = "",
        page_only: bool = False,  # a terminal has no room for it
    ) -> None:
        self.heading, self.field, self.page_only = heading, field, page_only
        self.legend, self.caveat = legend and f"{heading}: {legend}", caveat
        usual = formatting.percent if field == "percent" else formatting.count
        self.format = format or (formatting.duration if str(field).endswith("_ns") else usual)

    def value(self, row: Any) -> Any:
        if callable(self.field):
            return self.field(row)
        for name in self.field.split("."):
            row = None if row is None else getattr(row, name)
        return row

    def text(self, row: Any) -> str:
        return self.format(self.value(row))


class Section(NamedTuple):
    name: str
    columns: Sequence[Column] = ()  # the first names the rows
    rows: Sequence[Any] = ()
    bar: Callable[[Any], float] = lambda row: getattr(row, "percent", 0) / 100
    omitted: Sequence[str] = ()  # says which rows are missing
    lead: str = ""  # a finding, which comes before the rows
    caption: str = ""
    notes: Sequence[str] = ()

    def remarks(self) -> list[str]:
        """All that a reader must know of its figures."""
        if not self.rows:
            return list(self.notes)
        legend = " ".join(filter(None, [self.caption, *(one.legend for one in self.columns)]))
        return list(filter(None, [legend, *(one.caveat for one in self.columns), *self.notes]))


def share_of_largest(rows: Sequence[Any], field: str) -> Callable[[Any], float]:
    largest = max((getattr(row, field) for row in rows), default=0) or 1
    return lambda row: float(getattr(row, field) / largest)
