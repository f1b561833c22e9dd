"""The rows of the timeline and flat views, for each kind of time that a profile has."""

from typing import NamedTuple

from scopeline._model.records import FoldedRow
from scopeline._model.selection import gpu_rows, has_kernels
from scopeline._native import ProfileData
from scopeline._report.views.request import Request

LEADERS = 6  # as many as there are colours in 1-theme.css

# The title, where the slices ran, and whether the figures are those measured on the GPU.
_KINDS = {
    "host": ("Host", "cpu", False),
    "gpu": ("GPU", "cpu", True),
    "kernels": ("Kernels", "gpu", False),
}
_OVERLAP = "Where streams overlap, their times add up to more than the device's."
_STREAM_TIME = f"GPU time is a scope's time on its stream, idle gaps included. {_OVERLAP}"
_LAUNCHED = f"GPU time is that of the kernels that a scope launched. {_OVERLAP}"
_SHOWN_TWICE = " What autograd's threads launch also counts for the scope that called backward."


class Tree(NamedTuple):
    kind: str
    title: str
    paths: list[FoldedRow]  # in tree order
    names: list[FoldedRow]  # most self time first
    colours: list[int]  # of the first few of those
    note: str  # what to know of its times
    gpu_ns: int | None  # all GPU time, unless this is the host's tree

    @property
    def leaders(self) -> list[FoldedRow]:
        return self.names[: len(self.colours)]


def trees_of(data: ProfileData, request: Request, names: list[str], most_rows: int) -> list[Tree]:
    trees = []
    earlier: dict[str, int] = {}
    has_autograd = any(name.startswith("autograd::engine::") for name in names)
    launched = _LAUNCHED + _SHOWN_TWICE * (has_autograd and not data.processes())
    notes = {
        "host": data.overlap_note or "",
        "gpu": launched if has_kernels(data) else _STREAM_TIME,
        "kernels": _OVERLAP,
    }
    for kind, (title, device, by_gpu) in _KINDS.items():
        asked = request._replace(sort="total", device=device)
        if request.device not in (None, device):
            continue
        if paths := data.folded_rows(asked.query(by_gpu=by_gpu), most_rows):
            query = asked._replace(sort="self").query("name", by_gpu=by_gpu)
            by_name = data.folded_rows(query, most_rows)
            leaders = (row for row in by_name[:LEADERS] if row.self_ns > 0 and not row.hidden)
            colours = _colours([row.name or names[row.path] for row in leaders], earlier)
            gpu_ns = None if kind == "host" else _all_gpu_time(data)
            trees.append(Tree(kind, title, paths, by_name, colours, notes[kind], gpu_ns))
    return trees


def _all_gpu_time(data: ProfileData) -> int:
    return sum((row.gpu or row).self_ns for row in gpu_rows(data, "name")) or 1


def _colours(leaders: list[str], earlier: dict[str, int]) -> list[int]:
    """Within a tree no two share a colour. Between trees, a name keeps its colour if it can."""
    free, colours = list(range(LEADERS)), [0] * len(leaders)
    for at, name in sorted(enumerate(leaders), key=lambda item: item[1] not in earlier):
        colours[at] = earlier[name] if earlier.get(name) in free else free[0]
        free.remove(colours[at])
        earlier.setdefault(name, colours[at])
    return colours
