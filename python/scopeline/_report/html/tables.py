"""A view's table as a section of the page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from scopeline._model.table import Cells
from scopeline._report.formatting import Format

Columns = Mapping[str, tuple[str, Format | None]]  # by key: the heading, and no format for text


@dataclass
class Listing:
    columns: Columns
    rows: list[Cells]
    hidden: int
    bar: str | None  # the key of a percentage that is also drawn


def listing(rows: Iterable[Cells], columns: Columns, most: int, bar: str | None = None) -> Listing:
    """Without the columns in which nothing was measured."""
    every_row = list(rows)
    kept = every_row[:most]
    used = {key: how for key, how in columns.items() if any(row[key] is not None for row in kept)}
    return Listing(used, kept, len(every_row) - len(kept), bar)
