"""What observed operators add to a page: the layers, ops and memory views."""

from dataclasses import dataclass

from scopeline._model.table import Cells
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import count, counted, duration, percent, size
from scopeline._report.html.budget import Budget
from scopeline._report.html.tables import Columns, Listing, listing
from scopeline._report.views import VIEWS
from scopeline._report.views.layers import PASSES
from scopeline._report.views.request import Request

Lines = list[str]

_SHAPES_OF_A_SCOPE = 12
_MEMORY: Columns = {
    "path": ("Operator", None),
    "output": ("Output", count),
    "name": ("Name", None),
    "real_memory_size": ("Largest", size),
    "latest_real_memory_size": ("Latest", size),
    "reserved_memory_size": ("Reserved", size),
    "bytes_per_sample_hint": ("Bytes per sample hint", count),
}


@dataclass(frozen=True)
class Operators:
    layers: Listing
    classes: Listing
    on_gpu: bool
    memory: Listing
    details: dict[int, dict[str, list[Lines]]]  # by path, and then by heading
    thinned: list[str]


def operators_of(data: ProfileData, request: Request, budget: Budget) -> Operators:
    asked = Request(match=request.match, device=request.device)
    layers = list(VIEWS["layers"].table(data, asked).flattened().rows)
    shapes, memory = (list(VIEWS[view].table(data, asked).rows) for view in ("ops", "memory"))
    thinned = [
        f"Scopes have the {budget.rows:,} largest of {len(rows):,} {noun}."
        for noun, rows in (("shapes", shapes), ("outputs", memory))
        if len(rows) > budget.rows
    ]
    return Operators(
        _layers([row for row in layers if row["kind"] != "class"], "Layer", "total_ns", budget),
        _layers([row for row in layers if row["kind"] == "class"], "Class", "self_ns", budget),
        any(row["timed_on"] == "gpu" for row in layers),
        listing(memory, _MEMORY, budget.table_rows // 5),
        _details(data, shapes[: budget.rows], memory[: budget.rows]),
        thinned,
    )


def _layers(rows: list[Cells], title: str, time: str, budget: Budget) -> Listing:
    columns: Columns = {
        "path": (title, None),
        **({"class": ("Class", None)} if title == "Layer" else {}),
        "modules": ("Modules", count),
        **{f"{name}_{time}": (name.capitalize(), duration) for name in PASSES},
        "percent": ("Share", percent),
    }
    named = (row | {"path": row["name"]} for row in rows)
    return listing(named, columns, budget.table_rows, "percent")


def _details(
    data: ProfileData, shapes: list[Cells], memory: list[Cells]
) -> dict[int, dict[str, list[Lines]]]:
    by_spelling: dict[str, dict[str, list[Lines]]] = {}
    for heading, rows, describe in ("Shapes", shapes, _shape), ("Memory", memory, _output):
        for row in rows:
            entries = by_spelling.setdefault(row["path"], {}).setdefault(heading, [])
            entries.append([printable(line) for line in describe(row) if line])
    for entries in (one.get("Shapes", []) for one in by_spelling.values()):
        if entries[_SHAPES_OF_A_SCOPE:]:
            rest = counted(len(entries) - _SHAPES_OF_A_SCOPE, "more shape")
            entries[_SHAPES_OF_A_SCOPE:] = [[f"{rest} that took less time"]]
    paths = data.paths() if by_spelling else []
    return {at: by_spelling[path] for at, path in enumerate(paths) if path in by_spelling}


def _shape(row: Cells) -> Lines:
    times = [counted(row["calls"], "call"), duration(row["total_ns"])]
    times += [f"mean {duration(row['mean_ns'])}"] * (row["calls"] > 1)
    if row["gpu"]:
        times.append(f"{duration(row['gpu']['total_ns'])} on the GPU")
    outputs = row["outputs"] and f"→ {row['outputs']}"
    return [row["inputs"] or "(no arrays)", outputs, row["arguments"], ", ".join(times)]


def _output(row: Cells) -> Lines:
    sizes = (
        f"latest {size(row['latest_real_memory_size'])}",
        f"{size(row['reserved_memory_size'])} reserved",
        f"{size(row['bytes_per_sample_hint'])} a sample",
    )
    title = row["name"] or f"output {row['output']}"
    return [f"{title}: up to {size(row['real_memory_size'])}", ", ".join(sizes)]
