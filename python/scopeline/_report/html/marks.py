"""What the rows of the page's tables lead to, and which findings lead to them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from scopeline._model.samples import UNTRACKED
from scopeline._native import printable
from scopeline._report.html.evidence import Evidence
from scopeline._report.html.launches import Launches, Target
from scopeline._report.html.places import Places
from scopeline._report.section import Section

_OF_LAYERS = "layers", "classes", "work", "held"
_OF_KERNELS = "by_kernel", "by_scope"
_LONGEST_TITLE = 1000


class Marks:
    """The attributes that links.js reads."""

    def __init__(
        self,
        sections: Sequence[Section],
        evidence: Sequence[Evidence | None],
        places: Places,
        launches: Launches,
    ) -> None:
        self._places = places
        self._launches = launches.targets([one for one in sections if one.name in _OF_KERNELS])
        self._findings: dict[int, list[int | str]] = defaultdict(list)
        for number, one in enumerate(evidence, 1):
            for row in one.rows if one else ():
                self._findings[id(row)].append(number)
        for row in (row for one in sections if one.name == "functions" for row in one.rows):
            if row.path == UNTRACKED:
                self._findings[id(row)].append("outside")
        layers = [row for one in sections if one.name in _OF_LAYERS for row in one.rows]
        self._layers = places.of_layers({(row.kind, row.name): row for row in layers}.values())

    def of(self, row: Any, section_name: str = "") -> dict[str, str]:
        if target := self._launches.get(id(row)):
            return _of_launch(target)
        marks: dict[str, Sequence[object]] = {
            "data-stretch": _stretch_of(row, section_name),
            "data-paths": self._paths_of(row, section_name),
            "data-findings": self._findings.get(id(row), []),
        }
        return {name: " ".join(map(str, numbers)) for name, numbers in marks.items() if numbers}

    def _paths_of(self, row: Any, section_name: str) -> list[int]:
        if section_name in _OF_LAYERS:
            return self._layers.get((row.kind, row.name), [])
        if section_name == "ranks":
            return []
        if section_name == "ops":
            return self._places.of_operator(row)
        path = getattr(row, "path", None) or "/".join(getattr(row, "parts", ()))
        return self._places.of_path(path) or self._layers.get(("layer", path), [])


def _stretch_of(row: Any, section_name: str) -> list[int]:
    """Its start and length in the timeline. A cause of idle time stands for its longest gap."""
    if not hasattr(row, "start_ns"):
        return []
    return [row.start_ns, row.max_ns if section_name == "idle" else row.total_ns]


def _of_launch(target: Target) -> dict[str, str]:
    marks = {
        "class": "part" if target.is_part else "whole",
        "data-paths": " ".join(map(str, target.paths)),
        "data-kind": target.kind,
        "title": printable(target.title[:_LONGEST_TITLE]),
    }
    return {name: value for name, value in marks.items() if value}
