"""The page of a benchmark sweep: latency curves, breakdowns and every cell's figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from scopeline._report.formatting import duration, percent, rate, text
from scopeline._report.html.budget import FILE
from scopeline._report.html.charts import LINE_STYLES, Chart, Point, Series, line_chart
from scopeline._report.html.icicle import Icicle, Parts, Piece, icicle
from scopeline._report.html.page import render
from scopeline._report.html.trees import LEADERS
from scopeline._report.section import Column, Section
from scopeline.bench._measurement import Measurement, ScopeTime, Value, coordinates, legend_of
from scopeline.bench._sweep_text import axes_of, cell_name, conditions_of

_LEVELS = 3
_FIGURES = [
    Column("Median", "median_ns"),
    Column("95% from", "low_ns"),
    Column("to", "high_ns"),
    Column("p99", "p99_ns"),
    Column("Host", "host_ns"),
    Column("Calls/s", "calls_per_second", rate),
    Column("Tokens/s", "tokens_per_second", rate),
    Column("GFLOP/s", "gflops", rate),
    Column("GB/s", "gbytes_per_second", rate),
    Column("% peak", "percent_of_peak", percent),
    Column("Bound", "bound", text),
    Column("Flags", lambda cell: ", ".join(cell.flags) or None, text),
]


class Drawable(Protocol):
    """A Sweep, whose own module uses this one."""

    @property
    def name(self) -> str: ...
    @property
    def machine(self) -> Mapping[str, Value]: ...
    @property
    def _cells(self) -> Sequence[Measurement]: ...


def sweep_page(sweep: Drawable) -> str:
    cells = sweep._cells[: FILE.table_rows]
    axes = axes_of(sweep._cells)
    return render(
        "sweep.html",
        "static.js",
        title=sweep.name,
        sweep=sweep,
        conditions=conditions_of(sweep._cells, sweep.machine),
        thinned=[f"This page has the first {len(cells):,} of {len(sweep._cells):,} cells."]
        * (len(cells) < len(sweep._cells)),
        charts=list(_curves(cells, axes)),
        breakdowns=list(_breakdowns(cells, axes)),
        cells=_table(cells, axes),
        notes=list(legend_of(cells, marks=False)),
    )


def _is_number(cells: Sequence[Measurement], key: str) -> bool:
    values = (coordinates(cell).get(key) for cell in cells)
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _curves(cells: Sequence[Measurement], axes: Sequence[str]) -> Iterator[Chart]:
    """Along the number with the most values. What does not fit on one chart gets several."""
    numbers = [key for key in axes if _is_number(cells, key)]
    if not numbers:
        return
    along = max(reversed(numbers), key=lambda key: len({coordinates(at)[key] for at in cells}))
    others = sorted((key for key in axes if key != along), key=lambda key: key in numbers)
    apart = 0
    while len({cell_name(cell, others[apart:]) for cell in cells}) > LINE_STYLES:
        apart += 1
    if apart == len(others) and others:
        apart -= 1  # one axis has too many values by itself

    charts: dict[str, dict[str, list[Point]]] = {}
    for cell in cells:
        title = f"{cell_name(cell, axes)}: {duration(cell.median_ns)}"
        x = float(coordinates(cell)[along] or 0)
        lines = charts.setdefault(cell_name(cell, others[:apart]), {})
        point = Point(x, cell.median_ns, title, cell.low_ns, cell.high_ns)
        lines.setdefault(cell_name(cell, others[apart:]), []).append(point)
    for title, lines in charts.items():
        series = [Series(name, sorted(line, key=lambda at: at.x)) for name, line in lines.items()]
        for first in range(0, len(series), LINE_STYLES):
            chunk = series[first : first + LINE_STYLES]
            yield line_chart(title, chunk, along, "median latency", duration, may_log_x=True)


def _breakdowns(
    cells: Sequence[Measurement], axes: Sequence[str]
) -> Iterator[tuple[str, Measurement, Icicle]]:
    colours: dict[Parts, int] = {}
    for cell in cells:
        pieces = []
        for scope in _unwrapped(cell):
            colour = colours.setdefault(scope.parts[:1], len(colours)) % LEADERS
            share = percent(scope.percent)
            title = f"{scope.path}: {share}, {duration(scope.total_ns)} a call"
            pieces.append(Piece(scope.parts, scope.percent, share, title, f"colour{colour}"))
        if pieces:
            yield cell_name(cell, axes), cell, icicle(pieces, 100, _LEVELS)


def _unwrapped(cell: Measurement) -> list[ScopeTime]:
    """A scope around the whole call would spend a level and every colour on one bar."""
    scopes = list(cell.scopes)
    while scopes[1:] and all(scope.parts[:1] == scopes[0].parts for scope in scopes):
        scopes = [replace(scope, parts=scope.parts[1:]) for scope in scopes[1:]]
    return scopes


def _table(cells: Sequence[Measurement], axes: Sequence[str]) -> Section:
    def place(key: str) -> Column:
        format = "{:,}".format if _is_number(cells, key) else text
        return Column(key, lambda cell: coordinates(cell).get(key), format)

    return Section("cells", [*map(place, axes), *_FIGURES], cells)
