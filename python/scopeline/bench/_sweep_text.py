"""A sweep for people to read, as text or Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from scopeline._native import (
    Style,
    display_width,
    format_duration,
    lay_out,
    paragraph,
    printable,
)
from scopeline._printing import LOG_WIDTH
from scopeline._render.as_markdown import as_markdown, escaped
from scopeline._table import Table
from scopeline.bench._results import Measurement, Sweep, Value, coordinates, spelled
from scopeline.bench._tree import Parts, tree_order

# Each flag's mark and meaning.
FLAGS = {
    "noisy": ("~", "the middle half of the samples spans over 10% of the median"),
    "drift": ("/", "the first and last thirds of the samples are over 5% apart"),
    "unsteady": ("!", "it was still getting faster when the warm-up ended"),
    "launch-bound": ("<", "the host takes about as long to queue a call as the GPU to run it"),
}
_CELLS_ACROSS = 8
_SAMPLES_FOR_P99 = 100


def sweep_text(sweep: Sweep, style: Style) -> str:
    blocks = [_paragraphs(heading_of(sweep), style)]
    for title, cells in _sections(sweep.cells).items():
        blocks.append(_paragraphs([title], style) + _grid(cells))
        for heading, lines in _shares(cells):
            indented = [(_indented(parts), row, 0.0) for parts, row in lines]
            blocks.append(lay_out(heading, indented, style))
    warnings = [f"warning: {warning}" for warning in sweep.warnings] if style.warnings else []
    return "\n".join([*blocks, _paragraphs([*legend_of(sweep.cells), *warnings], style)])


def measurement_text(cell: Measurement, style: Style) -> str:
    (figures,) = _figures([cell])
    text = _paragraphs([spelled(coordinates(cell) | dict(cell.settings))], style)
    text += lay_out(["", *figures], [("call", list(figures.values()), 0)], style)
    lines = [
        (
            printable(scope.path),
            [f"{scope.calls:,.4g}", format_duration(scope.total_ns), f"{scope.percent:.1f}%"],
            scope.percent / 100,
        )
        for scope in cell.scopes
    ]
    if lines:
        text += "\n" + lay_out(["scope", "calls", "mean", "% call"], lines, style)
    return f"{text}\n{_paragraphs(list(legend_of([cell])), style)}"


def sweep_markdown(sweep: Sweep) -> Iterator[str]:
    yield from (f"{escaped(line)}\n\n" for line in heading_of(sweep))
    if sweep.cells:
        keys = varying_keys([coordinates(cell) for cell in sweep])
        names = [spelled({key: coordinates(cell).get(key) for key in keys}) for cell in sweep]
        rows = [
            {"#": str(at + 1), **({"cell": names[at]} if keys else {}), **row}
            for at, row in enumerate(_figures(sweep.cells))
        ]
        yield from as_markdown(Table(dict.fromkeys(rows[0], str), rows), ["cell"])
    for heading, lines in _shares(sweep.cells):
        rows = [dict(zip(heading, ["/".join(parts), *row], strict=True)) for parts, row in lines]
        yield "\n"
        yield from as_markdown(Table(dict.fromkeys(heading, str), rows), heading[:1])
    for note in *legend_of(sweep.cells), *sweep.warnings:
        yield f"\n{escaped(note)}\n"


def heading_of(sweep: Sweep) -> list[str]:
    machine = sweep.machine
    hardware = [machine.get("gpu"), f"{machine.get('cores')} cores of {machine.get('cpu')}"]
    shared = _shared([coordinates(cell) for cell in sweep])
    return [
        f"{sweep.name}: {spelled(shared)}".removesuffix(": "),
        spelled(_shared([cell.settings for cell in sweep])),
        f"On {', '.join(map(str, filter(None, hardware)))}.",
    ]


def varying_keys(mappings: Sequence[Mapping[str, Value]]) -> list[str]:
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if len({mapping.get(key) for mapping in mappings}) > 1]


def _shared(mappings: Sequence[Mapping[str, Value]]) -> dict[str, Value]:
    varying = varying_keys(mappings)
    return {
        key: value for each in mappings[:1] for key, value in each.items() if key not in varying
    }


def _sections(cells: Sequence[Measurement]) -> dict[str, list[Measurement]]:
    """A word, such as the layer's name, parts the cells, unless that leaves each one alone."""
    varying = varying_keys([cell.parameters for cell in cells])
    words = [key for key in varying if isinstance(cells[0].parameters.get(key), str)]
    while True:
        sections: dict[str, list[Measurement]] = {}
        for cell in cells:
            title = spelled({key: cell.parameters.get(key) for key in words})
            sections.setdefault(title, []).append(cell)
        if len(sections) < len(cells) or not words:
            return sections
        words.pop()


def _grid(cells: Sequence[Measurement]) -> str:
    """Not lay_out(), which would cut the coordinates short to make room for a bar."""
    places, figures = [coordinates(cell) for cell in cells], _figures(cells)
    columns = [["#", *map(str, range(1, len(cells) + 1))]]
    for key in varying_keys(places):
        columns.append([printable(str(text)) for text in (key, *(at.get(key) for at in places))])
    columns += ([key, *(row[key] for row in figures)] for key in figures[0])
    widths = [max(map(display_width, column)) for column in columns]
    for column, width in zip(columns, widths, strict=True):
        column[:] = [" " * (width - display_width(text)) + text for text in column]
    gap = "  " if sum(widths) + 2 * len(widths) <= LOG_WIDTH else " "
    return "".join(gap.join(line) + "\n" for line in zip(*columns, strict=True))


def _figures(cells: Sequence[Measurement]) -> list[dict[str, str]]:
    """Without the columns that no cell has."""
    rows = []
    for cell in cells:
        reach = max(cell.high_ns - cell.median_ns, cell.median_ns - cell.low_ns) / cell.median_ns
        marks = "".join(FLAGS[flag][0] for flag in cell.flags if flag in FLAGS)
        peak = cell.percent_of_peak
        rows.append(
            {
                "median": format_duration(cell.median_ns),
                "+-": f"{marks}{100 * reach:.{int(reach < 0.0995)}f}%",
                "p99": format_duration(cell.p99_ns),
                "host": "-" if cell.host_ns is None else format_duration(cell.host_ns),
                "calls/s": _rate(cell.calls_per_second),
                "tok/s": _rate(cell.tokens_per_second),
                "GFLOP/s": _rate(cell.gflops),
                "% peak": "-" if peak is None else f"{peak:.0f}%",
            }
        )
    kept = [key for key in rows[0] if any(row[key] != "-" for row in rows)]
    return [{key: row[key] for key in kept} for row in rows]


def _rate(value: float | None) -> str:
    if value is None:
        return "-"
    for suffix in "", "k", "M", "G":
        if value < 999.5:
            return f"{value:.3g}{suffix}"
        value /= 1000
    return f"{value:.0f}T"


def _shares(
    cells: Sequence[Measurement],
) -> Iterator[tuple[list[str], list[tuple[Parts, list[str]]]]]:
    """Each scope's percentage in each cell: a heading and its lines, for a few cells at a time."""
    paths = tree_order(scope.parts for cell in cells for scope in cell.scopes)
    shares = [{scope.parts: scope.percent for scope in cell.scopes} for cell in cells]
    for first in range(0, len(cells) if paths else 0, _CELLS_ACROSS):
        shown = shares[first : first + _CELLS_ACROSS]
        heading = ["% of a call", *(f"#{first + at + 1}" for at in range(len(shown)))]
        lines = [
            (parts, [f"{of[parts]:.1f}" if parts in of else "-" for of in shown]) for parts in paths
        ]
        yield heading, lines


def _indented(parts: Parts) -> str:
    return "  " * (len(parts) - 1) + printable(parts[-1])


def legend_of(cells: Sequence[Measurement]) -> Iterator[str]:
    if not cells:
        return
    yield "+-: how far a 95% interval for the median reaches."
    for flag, (mark, meaning) in FLAGS.items():
        if any(flag in cell.flags for cell in cells):
            yield f"{mark} {flag}: {meaning}."
    if (fewest := min(cell.samples for cell in cells)) < _SAMPLES_FOR_P99:
        yield f"With as few as {fewest} samples, p99 is little more than the slowest of them."
    if (most := max(cell.calls_per_sample for cell in cells)) > 1:
        yield f"p99 is of samples that are each the mean of up to {most:,} calls."
    peaks = {
        (cell.peak_gflops, cell.parameters.get("backend"), cell.threads): None
        for cell in cells
        if cell.peak_gflops
    }
    if peaks:
        listed = (
            f"{peak:,.1f} ({spelled({'backend': backend, 'threads': threads})})"
            for peak, backend, threads in peaks
        )
        yield f"Matrix-product peak in GFLOP/s: {', '.join(listed)}."
    if any((cell.percent_of_peak or 0) > 100 for cell in cells):
        yield "Over 100% of peak: the machine was busy, or the call does fewer FLOPs than stated."
    if floors := [cell.floor_ns for cell in cells if cell.floor_ns is not None]:
        yield f"An empty pair of events takes {format_duration(min(floors))}, which is left in."


def _paragraphs(texts: Sequence[str], style: Style) -> str:
    return "".join(paragraph(printable(text), style) for text in texts if text)
