"""From each kernel to the operators and layers that launched it, and back."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from scopeline._model.launches import Launch, launches_of
from scopeline._model.selection import has_kernels
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import counted, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_MOST_GROUPS, _MOST_PARTS = 10, 3
_NO_KERNELS = (
    "No kernel was timed. Record with Profiler(kernels=True) or scopeline run --kernels, or trace "
    "with the GPU's activity included."
)
_NO_LAUNCHES = "No kernel is tied to a scope here. The view gpu lists the kernels."


class Share(NamedTuple):
    label: str
    calls: int
    total_ns: int
    percent: float


def matching_launches(data: ProfileData, request: Request) -> list[Launch]:
    return [
        one
        for one in launches_of(data)
        if any(
            request.match in name
            for name in (one.kernel, one.short_name, one.path or "", one.launcher)
        )
    ]


def kernels_table(data: ProfileData, request: Request) -> Table:
    return table_of(matching_launches(data, request), " ".join(Launch._fields))


def kernels(data: ProfileData, request: Request) -> list[Section]:
    if not (every := matching_launches(data, request)):
        absent = _NO_LAUNCHES if has_kernels(data) else _NO_KERNELS
        return [Section("kernels", notes=["No kernel matches." if data.launchers() else absent])]

    def kernel(one: Launch) -> str:
        return one.short_name

    def launcher(one: Launch) -> str:
        return one.launcher

    return [
        _section("kernel", "launched by", every, kernel, launcher, request),
        _section("scope", "its kernels", every, launcher, kernel, request),
    ]


def _section(
    noun: str,
    parts: str,
    every: list[Launch],
    outer: Callable[[Launch], str],
    inner: Callable[[Launch], str],
    request: Request,
) -> Section:
    groups = _grouped(every, outer)
    rows, shown = [], groups[: request.top and min(request.top, _MOST_GROUPS)]
    for label, members in shown:
        within = _grouped(members, inner)
        if request.top and len(within) > _MOST_PARTS + 1:
            rest = [one for _, group in within[_MOST_PARTS:] for one in group]
            within[_MOST_PARTS:] = [(f"({len(within) - _MOST_PARTS:,} more)", rest)]
        rows += [_share(label, members), *(_share(f"  {name}", group) for name, group in within)]
    columns = [
        Column(f"{noun}, and {parts}", "label", text),
        Column("calls", "calls"),
        Column("total", "total_ns"),
        Column("% GPU", "percent", legend="of the summed time of all GPU work."),
    ]
    more = counted(len(groups) - len(shown), f"more {noun}")
    omitted = [f"{more} not shown: {request.style.unfold} shows every row."]
    return Section(f"by_{noun}", columns, rows, omitted=omitted * (len(shown) < len(groups)))


def _grouped(every: list[Launch], label: Callable[[Launch], str]) -> list[tuple[str, list[Launch]]]:
    groups = defaultdict(list)
    for one in every:
        groups[label(one)].append(one)
    return sorted(groups.items(), key=lambda group: -sum(one.total_ns for one in group[1]))


def _share(label: str, group: list[Launch]) -> Share:
    calls, time = sum(one.calls for one in group), sum(one.total_ns for one in group)
    return Share(label, calls, time, sum(one.percent for one in group))


VIEWS = {"kernels": view_of(kernels, kernels_table, takes="")}
