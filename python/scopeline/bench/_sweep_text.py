"""A sweep for people to read, as text or Markdown."""

from collections.abc import Iterator, Sequence

from scopeline._model.table import Table
from scopeline._native import Style, display_width, lay_out, paragraph, printable
from scopeline._report.formatting import duration, rate
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_markdown import as_markdown, escaped
from scopeline._report.render.as_text import share_line
from scopeline.bench._results import Measurement, Sweep, coordinates, spelled
from scopeline.bench._sweep_words import FLAGS, axes_of, cell_name, conditions_of, legend_of
from scopeline.bench._tree import Parts, tree_order

_CELLS_ACROSS = 8


def sweep_text(sweep: Sweep, style: Style) -> str:
    blocks = [_paragraphs(_heading(sweep), style)]
    axes = axes_of(sweep._cells)
    words = _section_keys(sweep._cells, axes)
    sections: dict[str, list[Measurement]] = {}
    for cell in sweep:
        sections.setdefault(cell_name(cell, words), []).append(cell)
    for title, cells in sections.items():
        grid = _grid(cells, [key for key in axes if key not in words])
        blocks.append(_paragraphs([title], style) + grid)
        for heading, lines in _shares(cells):
            indented = [(_indented(parts), row, 0.0) for parts, row in lines]
            blocks.append(lay_out(heading, indented, style))
    warnings = [f"warning: {warning}" for warning in sweep.warnings] if style.warnings else []
    return "\n".join([*blocks, _paragraphs([*legend_of(sweep._cells), *warnings], style)])


def measurement_text(cell: Measurement, style: Style) -> str:
    (figures,) = _figures([cell])
    text = _paragraphs([spelled(coordinates(cell) | dict(cell.settings))], style)
    text += lay_out(["", *figures], [("call", list(figures.values()), 0)], style)
    lines = [
        share_line(printable(one.path), [rate(one.calls), duration(one.total_ns)], one.percent)
        for one in cell.scopes
    ]
    if lines:
        text += "\n" + lay_out(["scope", "calls", "mean", "% call"], lines, style)
    return f"{text}\n{_paragraphs(list(legend_of([cell])), style)}"


def sweep_markdown(sweep: Sweep) -> Iterator[str]:
    yield from (f"{escaped(line)}\n\n" for line in _heading(sweep))
    if sweep:
        axes = axes_of(sweep._cells)
        rows = [
            {"#": str(at + 1), **({"cell": cell_name(sweep[at], axes)} if axes else {}), **row}
            for at, row in enumerate(_figures(sweep._cells))
        ]
        yield from as_markdown(Table(dict.fromkeys(rows[0], str), rows), ["cell"])
    for heading, lines in _shares(sweep._cells):
        rows = [dict(zip(heading, ["/".join(parts), *row], strict=True)) for parts, row in lines]
        yield "\n"
        yield from as_markdown(Table(dict.fromkeys(heading, str), rows), heading[:1])
    for note in *legend_of(sweep._cells), *sweep.warnings:
        yield f"\n{escaped(note)}\n"


def _heading(sweep: Sweep) -> list[str]:
    shared, *others = conditions_of(sweep)
    return [f"{sweep.name}: {shared}" if shared else sweep.name, *others]


def _section_keys(cells: Sequence[Measurement], axes: Sequence[str]) -> list[str]:
    """A word, such as the layer's name, parts the cells, unless that leaves each one alone."""
    words = [key for key in axes if isinstance(cells[0].parameters.get(key), str)]
    while words and len({cell_name(cell, words) for cell in cells}) == len(cells):
        words.pop()
    return words


def _grid(cells: Sequence[Measurement], axes: Sequence[str]) -> str:
    """Not lay_out(), which would cut the coordinates short to make room for a bar."""
    places, figures = [coordinates(cell) for cell in cells], _figures(cells)
    columns = [["#", *map(str, range(1, len(cells) + 1))]]
    for key in axes:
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
                "median": duration(cell.median_ns),
                "+-": f"{marks}{100 * reach:.{int(reach < 0.0995)}f}%",
                "p99": duration(cell.p99_ns),
                "host": duration(cell.host_ns),
                "calls/s": _short(cell.calls_per_second),
                "tok/s": _short(cell.tokens_per_second),
                "GFLOP/s": _short(cell.gflops),
                "% peak": "-" if peak is None else f"{peak:.0f}%",
            }
        )
    kept = [key for key in rows[0] if any(row[key] != "-" for row in rows)]
    return [{key: row[key] for key in kept} for row in rows]


def _short(value: float | None) -> str:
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


def _paragraphs(texts: Sequence[str], style: Style) -> str:
    return "".join(paragraph(printable(text), style) for text in texts if text)
