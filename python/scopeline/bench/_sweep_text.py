"""A sweep's cells for people to read, as text or Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from scopeline._model.table import Table
from scopeline._native import Style, display_width, lay_out, printable
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_markdown import as_markdown, escaped
from scopeline.bench._measurement import (
    Measurement,
    Parts,
    Value,
    coordinates,
    figures_of,
    key_values,
    legend_of,
    paragraphs,
    tree_order,
)

Cells = Sequence[Measurement]

_CELLS_ACROSS = 8


def cells_text(cells: Cells, heading: list[str], warnings: Sequence[str], style: Style) -> str:
    blocks = [paragraphs(heading, style)]
    axes = axes_of(cells)
    words = _section_keys(cells, axes)
    sections: dict[str, list[Measurement]] = {}
    for cell in cells:
        sections.setdefault(cell_name(cell, words), []).append(cell)
    for title, section in sections.items():
        grid = _grid(section, [key for key in axes if key not in words])
        blocks.append(paragraphs([title], style) + grid)
        for columns, lines in _shares(section):
            indented = [(_indented(parts), row, 0.0) for parts, row in lines]
            blocks.append(lay_out(columns, indented, style))
    warnings = [f"warning: {warning}" for warning in warnings if style.warnings]
    return "\n".join([*blocks, paragraphs([*legend_of(cells), *warnings], style)])


def cells_markdown(cells: Cells, heading: list[str], warnings: Sequence[str]) -> Iterator[str]:
    yield from (f"{escaped(line)}\n\n" for line in heading)
    if cells:
        axes = axes_of(cells)
        rows = [
            {"#": str(at + 1), **({"cell": cell_name(cells[at], axes)} if axes else {}), **row}
            for at, row in enumerate(figures_of(cells))
        ]
        yield from as_markdown(Table(dict.fromkeys(rows[0], str), rows), ["cell"])
    for columns, lines in _shares(cells):
        rows = [dict(zip(columns, ["/".join(parts), *row], strict=True)) for parts, row in lines]
        yield "\n"
        yield from as_markdown(Table(dict.fromkeys(columns, str), rows), columns[:1])
    for note in *legend_of(cells), *warnings:
        yield f"\n{escaped(note)}\n"


def conditions_of(cells: Cells, machine: Mapping[str, Value]) -> list[str]:
    """The coordinates and the settings that all cells share, and the machine."""
    hardware = [machine.get("gpu"), f"{machine.get('cores')} cores of {machine.get('cpu')}"]
    return [
        key_values(_shared([coordinates(cell) for cell in cells])),
        key_values(_shared([cell.settings for cell in cells])),
        f"On {', '.join(map(str, filter(None, hardware)))}.",
    ]


def axes_of(cells: Cells) -> list[str]:
    """The coordinates in which cells differ."""
    return _varying([coordinates(cell) for cell in cells])


def cell_name(cell: Measurement, axes: Sequence[str]) -> str:
    return key_values({key: coordinates(cell).get(key) for key in axes})


def _varying(mappings: Sequence[Mapping[str, Value]]) -> list[str]:
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if len({mapping.get(key) for mapping in mappings}) > 1]


def _shared(mappings: Sequence[Mapping[str, Value]]) -> dict[str, Value]:
    varying = _varying(mappings)
    return {
        key: value for each in mappings[:1] for key, value in each.items() if key not in varying
    }


def _section_keys(cells: Cells, axes: Sequence[str]) -> list[str]:
    """A word, such as the layer's name, parts the cells, unless that leaves each one alone."""
    words = [key for key in axes if isinstance(cells[0].parameters.get(key), str)]
    while words and len({cell_name(cell, words) for cell in cells}) == len(cells):
        words.pop()
    return words


def _grid(cells: Cells, axes: Sequence[str]) -> str:
    """Not lay_out(), which would cut the coordinates short to make room for a bar."""
    places, figures = [coordinates(cell) for cell in cells], figures_of(cells)
    columns = [["#", *map(str, range(1, len(cells) + 1))]]
    for key in axes:
        columns.append(
            [printable(str(text)) for text in (key, *(at.get(key, "-") for at in places))]
        )
    columns += ([key, *(row[key] for row in figures)] for key in figures[0])
    widths = [max(map(display_width, column)) for column in columns]
    for column, width in zip(columns, widths, strict=True):
        column[:] = [" " * (width - display_width(text)) + text for text in column]
    gap = "  " if sum(widths) + 2 * len(widths) <= LOG_WIDTH else " "
    return "".join(gap.join(line) + "\n" for line in zip(*columns, strict=True))


def _shares(cells: Cells) -> Iterator[tuple[list[str], list[tuple[Parts, list[str]]]]]:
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
