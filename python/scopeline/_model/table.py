"""The figures of a view, before any renderer has laid them out."""

from collections.abc import Iterable, Mapping
from typing import Any

from scopeline._model.record import Record
from scopeline._model.row import GpuTimes, Row

# A column has a type, or is a group of columns whose cells are objects.
Columns = Mapping[str, "type | Columns"]
Cells = dict[str, Any]

_TYPES = {"str": str, "int": int, "float": float, "tuple[str, ...]": tuple}


class Table:
    """Each row has a cell for each column. What was not measured is None."""

    def __init__(self, columns: Columns, rows: Iterable[Cells]) -> None:
        self.columns = columns
        self.rows = rows  # may be made as they are read, so read them once

    def flattened(self) -> "Table":
        """For formats without nesting: the cell `gpu: {calls: 1}` becomes `gpu_calls: 1`."""
        columns = _flattened(self.columns, self.columns)
        return Table(columns, (_flattened(self.columns, row) for row in self.rows))


def table_of_rows(rows: Iterable[Row]) -> Table:
    return Table(_columns_of(Row), map(_cells_of, rows))


def _columns_of(record: type[Record]) -> Columns:
    kinds = {key: record.__annotations__[key].removesuffix(" | None") for key in record.__slots__}
    return {
        key: _columns_of(GpuTimes) if kind == GpuTimes.__name__ else _TYPES[kind]
        for key, kind in kinds.items()
    }


def _cells_of(record: Record) -> Cells:
    values = record.__getstate__().items()
    return {key: _cells_of(value) if isinstance(value, Record) else value for key, value in values}


def _flattened(columns: Columns, cells: Mapping[str, Any]) -> Cells:
    flat = {}
    for key, kind in columns.items():
        if isinstance(kind, type):
            flat[key] = cells[key]
        else:
            group = cells[key] or {}
            flat.update({f"{key}_{inner}": group.get(inner) for inner in kind})
    return flat
