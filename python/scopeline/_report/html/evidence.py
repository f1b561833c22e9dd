"""Where on the page each finding has its evidence."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from os.path import basename
from typing import Any, NamedTuple

from scopeline._model.finding import Finding
from scopeline._model.idle import CAUSES
from scopeline._report.html.places import Places
from scopeline._report.section import Section
from scopeline._report.views.functions import Function
from scopeline._report.views.gpu import Idle

_PHASES = {"input": "data", "gc": "gc", "compile": "compile", "checkpoint": "checkpoint"}


class Evidence(NamedTuple):
    """A part of the page and the rows to mark in it, or else scopes to select."""

    part: str = ""
    rows: Sequence[Any] = ()
    paths: Sequence[int] = ()


def evidence_of(
    finding: Finding, sections: Mapping[str, Section], charts: Collection[str], places: Places
) -> Evidence | None:
    """The most specific that the page has."""
    for one in _candidates(finding, sections, places):
        if one and (one.paths or one.part in sections or one.part in charts):
            return one
    return None


def _candidates(
    finding: Finding, sections: Mapping[str, Section], places: Places
) -> Iterator[Evidence | None]:
    kind, where, rank = finding.kind, finding.where, finding.rank

    def rows(name: str, is_meant: Callable[[Any], bool]) -> Evidence | None:
        meant = [row for row in sections[name].rows if is_meant(row)] if name in sections else []
        return Evidence(name, meant) if meant else None

    if kind == "hang":
        yield rows("open", lambda row: rank in (None, row.rank))
    if kind == "communication":
        yield rows("devices", lambda row: row.rank == rank and f"GPU {row.number} " in finding.text)
    if kind in ("hang", "straggler", "communication"):
        yield rows("ranks", lambda row: row.rank == rank) or Evidence("ranks")
    elif kind == "memory_growth":
        yield Evidence("resident")
        yield Evidence("peak")
    elif kind == "layer":
        yield rows("layers", lambda row: row.name.replace("/", ".") == where)
        yield Evidence(paths=places.of_module(where))
    elif kind == "gpu_idle":
        yield rows("idle", lambda row: _is_told_in(finding, row))
        yield rows("gaps", lambda row: _is_told_in(finding, row))
        yield Evidence("devices")
    elif finding.step is not None:
        yield rows("slowest", lambda row: row.first_step == finding.step)
    yield rows("functions", lambda row: f"({basename(row.file or '')}:{row.line})" in where)
    yield rows("functions", lambda row: _is_named_in(where, row))
    if kind in _PHASES:
        yield Evidence(paths=places.of_phase(_PHASES[kind]))
    if kind in ("function", "starved"):
        yield Evidence("functions")
    yield Evidence("steps")


def _is_named_in(where: str, row: Function) -> bool:
    """At any line of it."""
    return f" {row.function} ({basename(row.file or '')}" in f" {where}"


def _is_told_in(finding: Finding, row: Idle) -> bool:
    """A finding gives each place's longest gap, which tells apart two causes in one place."""
    number = row.device_name.rpartition(" ")[2]
    if row.rank != finding.rank or not finding.text.startswith(f"GPU {number} "):
        return False
    if finding.where == "between kernels":
        return row.name.startswith((CAUSES["launches"], CAUSES["queued"]))
    return f" at {row.start_ns / 1e9:.6f}s." in finding.text
