"""Records as the data formats have them: every figure, in full."""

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


def fields_of(record: Any) -> Cells:
    """Of a native record, in order."""
    return dict(zip(record.__match_args__, record, strict=True))


def table_of(records: Iterable[object], keys: str, **groups: str) -> Table:
    """Of those fields. Records of several kinds can share a table: a field that one lacks is None.

    `groups` has the keys of the fields that are records themselves.
    """
    fields: Columns = {
        key: dict.fromkeys(groups[key].split(), object) if key in groups else object
        for key in keys.split()
    }
    columns = {key.rstrip("_"): kind for key, kind in fields.items()}
    return Table(columns, (_cells_of(record, fields) for record in records))


def table_of_rows(rows: list[Row]) -> Table:
    """Each group of figures adds a column, as in `counts: {tokens: {total, per_second}}`."""
    fields = _columns_of(Row)
    groups: dict[str, dict[str, dict[str, type]]] = {}

    def figures_of(row: Row) -> dict[str, Cells]:
        found: dict[str, Cells] = {group: {} for group in groups}
        for one in row._figures or ():
            group = f"{one.group}_figures" if one.group in fields else one.group
            total = {"total": one.value, "per_second": one.per_second}
            found.setdefault(group, {})[one.name] = {"peak": one.value} if one.is_peak else total
        return found

    for group, named in (item for row in rows if row._figures for item in figures_of(row).items()):
        for name, cells in named.items():
            kinds = groups.setdefault(group, {}).setdefault(name, {})
            for key, value in cells.items():
                kinds[key] = int if type(value) is kinds.get(key, int) is int else float
    return Table({**fields, **groups}, (_cells_of(row, fields) | figures_of(row) for row in rows))


def _columns_of(record: type[Record]) -> Columns:
    kinds = {key: record.__annotations__[key].removesuffix(" | None") for key in record.__slots__}
    return {
        key: _columns_of(GpuTimes) if kind == GpuTimes.__name__ else _TYPES[kind]
        for key, kind in kinds.items()
        if not key.startswith("_")
    }


def _cells_of(record: object, fields: Columns) -> Cells:
    cells = {}
    for key, kind in fields.items():
        value = getattr(record, key, None)
        if value is not None and not isinstance(kind, type):
            value = _cells_of(value, kind)
        cells[key.rstrip("_")] = value
    return cells


def _flattened(columns: Columns, cells: Mapping[str, Any], prefix: str = "") -> Cells:
    flat = {}
    for key, kind in columns.items():
        if isinstance(kind, type):
            flat[prefix + key] = cells.get(key)
        else:
            flat.update(_flattened(kind, cells.get(key) or {}, f"{prefix}{key}_"))
    return flat
