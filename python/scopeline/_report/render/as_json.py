"""A table as one JSON object, with a row on each line."""

import json
from collections.abc import Iterator, Sequence

from scopeline._model.table import Table

# All ASCII, so that no name can act on a terminal, whatever its encoding.
_encode = json.JSONEncoder(ensure_ascii=True, allow_nan=False).encode


def as_json(table: Table, view: str, warnings: Sequence[str]) -> Iterator[str]:
    yield f'{{"view": {_encode(view)},\n "columns": {_encode(list(table.columns))},\n "rows": ['
    for number, row in enumerate(table.rows):
        yield f"{',' if number else ''}\n  {_encode(row)}"
    yield f'\n ],\n "warnings": {_encode(warnings)}}}\n'


def as_json_lines(table: Table) -> Iterator[str]:
    """The rows alone, so that files can be appended to each other."""
    return (f"{_encode(row)}\n" for row in table.rows)
