"""A table as CSV that a spreadsheet can open safely."""

import csv
import json
from collections.abc import Iterator

from scopeline._model.table import Table
from scopeline._native import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


class _Echo:
    """Makes csv.writer return each line instead of storing it."""

    def write(self, line: str) -> str:
        return line


def as_csv(table: Table) -> Iterator[str]:
    flat = table.flattened()
    writer = csv.writer(_Echo(), lineterminator="\n")
    yield writer.writerow(map(_cell, flat.columns))
    for row in flat.rows:
        yield writer.writerow(map(_cell, row.values()))


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
