"""What sweep() returns. A row of its table is a line of its saved file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from scopeline._io.saving import writing
from scopeline._model.table import Table
from scopeline._native import Style
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_json import as_json_lines
from scopeline.bench._measurement import Measurement, Value, tree_order
from scopeline.bench._sweep_text import cells_markdown, cells_text, conditions_of

VERSION_KEY, VERSION = "scopeline_bench", 1

_TURBO_TRANSFORMERS = {
    **{"model_name": str, "framework": str, "batch_size": int, "seq_len": int, "thread_num": int},
    **{"QPS": float, "elapsed": float, "n": int},
}
_FIGURES = {
    **dict.fromkeys(("median_ns", "low_ns", "high_ns", "p99_ns", "mean_ns"), float),
    **dict.fromkeys(("calls_per_second", "tokens_per_second"), float),
    **dict.fromkeys(("gflops", "peak_gflops", "percent_of_peak", "host_ns", "floor_ns"), float),
    **dict.fromkeys(("tokens", "flops", "samples", "calls_per_sample"), int),
    "flags": tuple,
    **{"bytes": int, "gbytes_per_second": float, "peak_gbytes_per_second": float, "bound": str},
}


@dataclass(frozen=True)
class Sweep:
    """A Measurement for each cell that finished. The warnings name those that did not."""

    __module__ = "scopeline.bench"

    name: str
    _cells: tuple[Measurement, ...]
    machine: Mapping[str, Value]
    started: str  # in ISO 8601; it tells the runs of one file apart
    warnings: tuple[str, ...] = ()
    interrupted: bool = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON Lines that load() and `scopeline diff` read, gzipped if it ends in .gz."""
        name = os.fsdecode(path)
        if not self:
            raise ValueError(f"no cell finished, so there is nothing to save in {name}")
        with writing(name) as file:
            file.writelines(line.encode() for line in as_json_lines(sweep_table(self)))

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, position: int) -> Measurement:
        return self._cells[position]

    def __str__(self) -> str:
        return sweep_text(self, Style(LOG_WIDTH))


def sweep_text(sweep: Sweep, style: Style) -> str:
    return cells_text(sweep._cells, _heading(sweep), sweep.warnings, style)


def sweep_markdown(sweep: Sweep) -> Iterator[str]:
    return cells_markdown(sweep._cells, _heading(sweep), sweep.warnings)


def _heading(sweep: Sweep) -> list[str]:
    shared, *others = conditions_of(sweep._cells, sweep.machine)
    return [f"{sweep.name}: {shared}" if shared else sweep.name, *others]


def sweep_table(sweep: Sweep) -> Table:
    """A row for each cell. Each has the machine and the settings, so that it can stand alone."""
    columns = {
        VERSION_KEY: int,
        **_TURBO_TRANSFORMERS,
        "parameters": _group(cell.parameters for cell in sweep),
        **_FIGURES,
        "scopes": tuple,
        "settings": _group(cell.settings for cell in sweep),
        "machine": _group([sweep.machine]),
        **{"started": str, "interrupted": bool, "warnings": tuple},
    }
    return Table(columns, [_row(sweep, cell) for cell in sweep])  # type: ignore[arg-type]


def wide_sweep_table(sweep: Sweep) -> Table:
    """For a spreadsheet: each scope's percentage has a column of its own."""
    table = sweep_table(sweep)
    paths = tree_order(scope.parts for cell in sweep for scope in cell.scopes)
    columns = {key: kind for key, kind in table.columns.items() if key != "scopes"}
    columns["percent_in"] = dict.fromkeys(map("/".join, paths), float)
    rows = [
        row | {"percent_in": {scope.path: scope.percent for scope in cell.scopes}}
        for row, cell in zip(table.rows, sweep, strict=True)
    ]
    return Table(columns, rows)


def _row(sweep: Sweep, cell: Measurement) -> dict[str, Any]:
    calls = cell.samples * cell.calls_per_sample
    return {
        VERSION_KEY: VERSION,
        "model_name": sweep.name,
        "framework": cell.parameters.get("backend"),
        "batch_size": cell.parameters.get("batch", cell.parameters.get("batch_size")),
        "seq_len": cell.parameters.get("seq_len"),
        "thread_num": cell.threads,
        "QPS": 1e9 / cell.mean_ns,
        "elapsed": calls * cell.mean_ns / 1e9,
        "n": calls,
        "parameters": dict(cell.parameters),
        **{key: getattr(cell, key) for key in _FIGURES},
        "scopes": tuple({"path": scope.path, **asdict(scope)} for scope in cell.scopes),
        "settings": dict(cell.settings),
        "machine": dict(sweep.machine),
        "started": sweep.started,
        "interrupted": sweep.interrupted,
        "warnings": sweep.warnings,
    }


def _group(mappings: Iterable[Mapping[str, Value]]) -> dict[str, type]:
    return {
        key: str if value is None else type(value)
        for mapping in mappings
        for key, value in mapping.items()
    }
