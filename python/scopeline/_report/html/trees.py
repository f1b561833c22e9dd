"""The rows of the timeline and flat views, for each kind of time that a profile has."""

from dataclasses import dataclass, field
from typing import Any

from scopeline._model.selection import make_query
from scopeline._native import ProfileData, folded_rows
from scopeline._report.views.request import Request

Figures = dict[str, Any]

LEADERS = 6  # as many as there are colours in 1-theme.css

# The title, where the slices ran, and whether the figures are those measured on the GPU.
_KINDS = {
    "host": ("Host", "cpu", False),
    "gpu": ("GPU", "cpu", True),
    "kernels": ("Kernels", "gpu", False),
}


@dataclass
class Tree:
    kind: str
    title: str
    paths: list[Figures]  # in tree order
    names: list[Figures]
    leaders: list[Figures] = field(default_factory=list)  # of `names`, with the most self time

    @property
    def hidden(self) -> int:
        return sum(row.get("hidden", 0) for row in self.paths)


def trees_of(data: ProfileData, request: Request, most_rows: int) -> list[Tree]:
    def rows(by: str, sort: str, device: str, by_gpu: bool) -> list[Figures]:
        filters: dict[str, Any] = {"match": request.match, "category": request.category}
        query = make_query(by, sort, tree=True, by_gpu=by_gpu, device=device, **filters)
        return folded_rows(data, query, most_rows)

    trees = []
    for kind, (title, device, by_gpu) in _KINDS.items():
        if request.device in (None, device) and (paths := rows("path", "total", device, by_gpu)):
            names = rows("name", "self", device, by_gpu)
            leaders = [row for row in names[:LEADERS] if row["self"] > 0 and "hidden" not in row]
            trees.append(Tree(kind, title, paths, names, leaders))
    return trees


def colour_leaders(trees: list[Tree], names: list[str]) -> None:
    """Within a tree no two share a colour. Between trees, a name keeps its colour if it can."""

    def name_of(row: Figures) -> str:
        return str(row.get("name") or names[row["path"]])

    earlier: dict[str, int] = {}
    for tree in trees:
        free = list(range(LEADERS))
        for row in sorted(tree.leaders, key=lambda row: name_of(row) not in earlier):
            name = name_of(row)
            row["colour"] = earlier[name] if earlier.get(name) in free else free[0]
            free.remove(row["colour"])
            earlier.setdefault(name, row["colour"])
