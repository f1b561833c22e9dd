"""The slowest calls of each outermost scope, against the typical one."""

from collections.abc import Iterator
from typing import NamedTuple

from scopeline._model.calls import (
    Difference,
    Label,
    Parts,
    cause_among,
    differences,
    rows_by_parts,
    tags_of,
)
from scopeline._model.records import SlowCall
from scopeline._model.row import Row
from scopeline._model.table import Table
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import duration, path
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of

_SCOPES_SHOWN, _ROWS_SHOWN = 5, 8
_NONE = "No single call is known. They are kept for outermost scopes, once a call has ended."
_TYPICAL = "the mean over the other calls"
_COLUMNS = {
    "scope": str,
    "call": int,
    "duration_ns": int,
    "start_ns": int,
    "rank": int,
    "tags": str,
    "path": str,
    "calls": int,
    "total_ns": int,
    "typical_ns": float,
    "extra_ns": float,
    "is_cause": bool,
}


class Compared(NamedTuple):
    row: Row
    number: int  # from 1, slowest first
    call: SlowCall
    scopes: list[Difference]


def compared_calls(data: ProfileData, request: Request) -> list[list[Compared]]:
    """By scope, the one with the most time first. A scope that ran once has nothing to compare."""
    rows = rows_by_parts(data)
    kept = set(data.kept_calls()) or {parts for parts in rows if len(parts) == 1}
    chosen = [row for parts, row in rows.items() if parts in kept and request.match in row.path]
    # What a guard in each request hands over is no request itself.
    repeated = {row.parts for row in chosen if row.calls > 1}
    chosen = [row for row in chosen if row.parts[:-1] not in repeated]
    chosen = [row for row in chosen if row.calls > 1] or chosen
    found = []
    for row in sorted(chosen, key=lambda row: -row.total_ns):
        if calls := data.slowest(row.parts):
            each = zip(calls, differences(rows, row.parts, calls), strict=True)
            found.append([Compared(row, at, *pair) for at, pair in enumerate(each, 1)])
    return found


def slowest(data: ProfileData, request: Request) -> list[Section]:
    return sections_of(compared_calls(data, request), request) or [Section("calls", notes=[_NONE])]


def sections_of(every: list[list[Compared]], request: Request) -> list[Section]:
    shown = every[: request.top and _SCOPES_SHOWN]
    rows = request.top and min(request.top, _ROWS_SHOWN)
    sections = [_section(one, rows, request) for calls in shown for one in calls]
    if more := len(every) - len(shown):
        note = f"{more:,} more scopes not shown: {request.style.unfold} shows every one."
        sections.append(Section("calls", omitted=[note]))
    return sections


def _section(one: Compared, most: int | None, request: Request) -> Section:
    cause = cause_among(one.scopes)
    ranked = sorted(one.scopes, key=lambda scope: -(scope.extra_ns or scope.total_ns))
    kept = {scope.parts for scope in [*one.scopes[:1], *ranked[:most], *filter(None, [cause])]}
    rows = [scope for scope in one.scopes if scope.parts in kept]
    columns = [
        Column("scope", lambda scope: "/".join(scope.parts), path),
        Column("calls", "calls"),
        Column("total", "total_ns"),
        Column("typical", "typical_ns", legend=_TYPICAL),
        Column("extra", "extra_ns", _signed),
    ]
    omitted = f"Rows that differ less are not shown: {request.style.unfold} shows every row."
    return Section(
        "calls",
        columns,
        rows,
        share_of_largest(rows, "total_ns"),
        [omitted] * (len(rows) < len(one.scopes)),
        " ".join(_sentences(one, cause)),
    )


def _sentences(one: Compared, cause: Difference | None) -> Iterator[str]:
    call = one.call
    place = "" if call.rank is None else f" on rank {call.rank}"
    tags = f" ({text})" if (text := _spelled(tags_of(call))) else ""
    yield f"{one.number}. {printable(one.row.path)}{tags} took {duration(call.duration_ns)}{place}."
    if one.row.calls > 1:
        yield f"The median of {one.row.calls:,} calls is {duration(one.row.p50_ns)}."
    if cause and len(cause.parts) > 1:
        yield f"Most of the difference is in {printable(_path(cause.parts[1:]))}."
    elif cause and len(one.scopes) > 1:
        yield "No single scope inside it has most of the difference."
    yield from map(printable, call.data.warnings)


def _signed(time: float | None) -> str:
    return "-" if time is None else "+-"[time < 0] + duration(abs(time))


def _spelled(tags: dict[str, Label]) -> str:
    return printable(", ".join(f"{name}={value}" for name, value in tags.items()))


def _path(parts: Parts) -> str:
    return "/".join(parts)


def slowest_table(data: ProfileData, request: Request) -> Table:
    def cells(one: Compared) -> Iterator[dict[str, object]]:
        call, cause = one.call, cause_among(one.scopes)
        about = one.row.path, one.number, call.duration_ns, call.start_ns, call.rank, tags_of(call)
        for scope in one.scopes:
            times = scope.total_ns, scope.typical_ns, scope.extra_ns
            values = *about, _path(scope.parts), scope.calls, *times, scope is cause
            yield dict(zip(_COLUMNS, values, strict=True))

    every = [one for calls in compared_calls(data, request) for one in calls]
    tags = {name: object for one in every for name, _, _ in one.call.tags}
    return Table({**_COLUMNS, "tags": tags}, (row for one in every for row in cells(one)))


VIEWS = {"slowest": view_of(slowest, slowest_table, takes="")}
