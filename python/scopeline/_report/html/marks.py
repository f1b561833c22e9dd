"""What the rows of the page's tables lead to, and which findings lead to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from scopeline._report.html.evidence import Evidence
from scopeline._report.html.places import Places
from scopeline._report.section import Section

_OF_LAYERS = "layers", "classes", "work", "held"


class Marks:
    """The attributes that links.js reads."""

    def __init__(
        self, sections: Iterable[Section], evidence: Sequence[Evidence | None], places: Places
    ) -> None:
        self._places = places
        self._findings: dict[int, list[int]] = defaultdict(list)
        for number, one in enumerate(evidence, 1):
            for row in one.rows if one else ():
                self._findings[id(row)].append(number)
        layers = [row for one in sections if one.name in _OF_LAYERS for row in one.rows]
        self._layers = places.of_layers({(row.kind, row.name): row for row in layers}.values())

    def of(self, row: Any, section_name: str = "") -> dict[str, str]:
        marks = {
            "data-paths": self._paths_of(row, section_name),
            "data-findings": self._findings.get(id(row), []),
        }
        return {name: " ".join(map(str, numbers)) for name, numbers in marks.items() if numbers}

    def _paths_of(self, row: Any, section_name: str) -> list[int]:
        if section_name in _OF_LAYERS:
            return self._layers.get((row.kind, row.name), [])
        if section_name == "ranks":
            return []
        path = getattr(row, "path", None) or "/".join(getattr(row, "parts", ()))
        return self._places.of_path(path) or self._layers.get(("layer", path), [])
