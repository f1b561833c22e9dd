"""What was counted in each scope, and the figures of any other collector."""

from typing import NamedTuple

from scopeline._model.row import Figure, Row
from scopeline._model.selection import select
from scopeline._model.table import Table, table_of
from scopeline._native import RATE_NOTE, ProfileData, printable
from scopeline._report.formatting import amount, label, rate, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_NO_COUNTS = 'Nothing was counted. Call count("tokens", n) inside a scope.'


class Count(NamedTuple):
    path: str
    thread: int | None
    rank: int | None
    group: str
    name: str
    value: float
    is_peak: bool
    per_second: float | None
    total_ns: int

    @staticmethod
    def of(row: Row, one: Figure) -> "Count":
        figure = one.group, one.name, one.value, one.is_peak, one.per_second
        return Count(row.path, row.thread, row.rank, *figure, row.total_ns)

    @property
    def title(self) -> str:
        return self.name + " (peak)" * self.is_peak


def counts_of(data: ProfileData, request: Request) -> list[Count]:
    rows = select(data, request.query()) if data.has_figures else []
    return [Count.of(row, one) for row in rows for one in row._figures or ()]


def counts_table(data: ProfileData, request: Request) -> Table:
    return table_of(counts_of(data, request), " ".join(Count._fields))


def counts(data: ProfileData, request: Request) -> list[Section]:
    groups: dict[str, list[Count]] = {}
    for one in counts_of(data, request):
        groups.setdefault(one.group, []).append(one)
    sections = []
    for group, every in sorted(groups.items()):
        rows, omitted = request.largest(every, noun=printable(group))
        columns = [
            Column(printable(group), lambda row: label(row, f"{row.path}: {row.title}"), text),
            Column("total", "value", amount),
            Column("per second", "per_second", rate, caveat=RATE_NOTE),
        ]
        sections.append(Section("counts", columns, rows, omitted=omitted))
    reason = "No scope with counts matches." if data.has_figures else _NO_COUNTS
    return sections or [Section("counts", notes=[reason])]


VIEWS = {"counts": view_of(counts, counts_table)}
