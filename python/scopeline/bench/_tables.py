"""Sweeps and comparisons as tables. A row of a sweep's table is a line of its saved file."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from scopeline._model.table import Table
from scopeline.bench._comparison import Comparison
from scopeline.bench._results import Measurement, Sweep, Value
from scopeline.bench._tree import tree_order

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
}
_CHANGE = {
    **{"cell": str, "path": str, "parts": tuple, "device": str, "verdict": str},
    **dict.fromkeys(("ratio", "low", "high", "before_ns", "after_ns"), float),
    **dict.fromkeys(("before_calls", "after_calls"), float),
    "per": str,
}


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


def comparison_table(comparison: Comparison) -> Table:
    rows = (
        vars(change)
        | {"cell": change._cell, "path": change.path, "device": change._device}
        | {"per": comparison._per}
        for change in comparison.changes
    )
    return Table(_CHANGE, ({key: row[key] for key in _CHANGE} for row in rows))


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
