"""What the page tells of the selected scope beside its times: counts, shapes and sizes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scopeline._model.operator_flops import flops_per_second
from scopeline._model.records import Output, Shape
from scopeline._native import ProfileData
from scopeline._report.formatting import amount, counted, duration, flops, rate, size, text
from scopeline._report.html.places import Places
from scopeline._report.views.counts import Count, counts_of
from scopeline._report.views.memory import outputs_of
from scopeline._report.views.ops import shapes_of
from scopeline._report.views.request import Request

Details = dict[str, list[list[str]]]  # by heading: entries of a few lines

_SHAPES_OF_A_SCOPE = 12


class Described(NamedTuple):
    by_path: dict[int, Details]
    by_name: dict[str, Details]
    thinned: list[str]  # says what had to be left out


def details_of(data: ProfileData, places: Places, match: str, most: int) -> Described:
    request = Request(match=match)
    counts = sorted(counts_of(data, request), key=lambda one: -one.total_ns)
    kinds: list[tuple[str, str, list[Any], Callable[[Any], list[str | None]]]] = [
        ("Counts", "counts", counts, _count),
        ("Shapes", "shapes", shapes_of(data, request), _shape),
        ("Memory", "outputs", outputs_of(data, request), _output),
    ]
    by_path: dict[str, Details] = {}
    by_name: dict[str, Details] = {}
    thinned = []
    for heading, noun, rows, describe in kinds:
        if len(rows) > most:
            thinned.append(f"Scopes have the {most:,} largest of {len(rows):,} {noun}.")
        for row in rows[:most]:
            told = by_name if heading == "Shapes" and places.is_by_name(row) else by_path
            entries = told.setdefault(row.path, {}).setdefault(heading, [])
            entries.append([text(line) for line in describe(row) if line])
    for entries in (one.get("Shapes", []) for one in (*by_path.values(), *by_name.values())):
        if entries[_SHAPES_OF_A_SCOPE:]:
            rest = counted(len(entries) - _SHAPES_OF_A_SCOPE, "more shape")
            entries[_SHAPES_OF_A_SCOPE:] = [[f"{rest} that took less time"]]
    numbered = {at: told for path, told in by_path.items() for at in places.of_path(path)}
    return Described(numbered, by_name, thinned)


def _count(row: Count) -> list[str | None]:
    speed = None if row.per_second is None else f"{rate(row.per_second)} per second"
    return [f"{row.title}: {amount(row.value)}", speed]


def _shape(row: Shape) -> list[str | None]:
    times = [counted(row.calls, "call"), duration(row.total_ns)]
    times += [f"mean {duration(row.mean_ns)}"] * (row.calls > 1)
    if row.gpu:
        times.append(f"{duration(row.gpu.total_ns)} on the GPU")
    if speed := flops_per_second(row):
        times.append(f"{flops(speed)}/s")
    outputs = row.outputs and f"→ {row.outputs}"
    return [row.inputs or "(no arrays)", outputs, row.arguments, ", ".join(times)]


def _output(row: Output) -> list[str | None]:
    sizes = (
        f"latest {size(row.latest_real_memory_size)}",
        f"{size(row.reserved_memory_size)} reserved",
        f"{size(row.bytes_per_sample_hint)} a sample",
    )
    title = row.name or f"output {row.output}"
    return [f"{title}: up to {size(row.real_memory_size)}", ", ".join(sizes)]
