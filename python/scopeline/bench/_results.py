"""What sweep() returns. A row of its table is a line of its saved file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from scopeline._io.saving import suffix_of, writing
from scopeline._model.table import Table
from scopeline._native import Style
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_csv import as_csv
from scopeline._report.render.as_json import as_json, as_json_lines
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
    **dict.fromkeys(
        ("gflops", "peak_gflops", "percent_of_peak", "host_ns", "floor_ns", "loop_ns"), float
    ),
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
        """Writes .html, .csv, .md, .txt or .json, and else JSON Lines; gzipped if it ends in .gz.

        load() and `scopeline diff` read the last two.
        """
        name = os.fsdecode(path)
        if not self:
            raise ValueError(f"no cell finished, so there is nothing to save in {name}")
        format = suffix_of(name)[1:]
        format = format if format in ("html", "csv", "md", "markdown", "txt", "json") else "jsonl"
        with writing(name) as file:
            pieces = sweep_as(format, self, Style(LOG_WIDTH))
            file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, position: int) -> Measurement:
        return self._cells[position]

    def __str__(self) -> str:
        return sweep_text(self, Style(LOG_WIDTH))


def joined(sweeps: Sequence[Sweep]) -> Sweep:
    """Several runs side by side. Each cell gains the number of its run, and a name that differs."""
    first, *others = sweeps
    if not others:
        return first
    names = dict.fromkeys(sweep.name for sweep in sweeps)
    cells = (
        replace(cell, parameters=label | dict(cell.parameters))
        for number, sweep in enumerate(sweeps, 1)
        for label in [{"run": f"#{number}"} | ({"name": sweep.name} if len(names) > 1 else {})]
        for cell in sweep
    )
    warnings = [warning for sweep in sweeps for warning in sweep.warnings]
    if any(sweep.machine != first.machine for sweep in others):
        warnings.append("The runs differ in machine or versions, and only the first's are shown.")
    return Sweep(", ".join(names), tuple(cells), first.machine, first.started, tuple(warnings))


def sweep_as(format: str, sweep: Sweep, style: Style) -> Iterable[str]:
    match format:
        case "html":
            from scopeline.bench._sweep_page import sweep_page

            return [sweep_page(sweep)]
        case "json":
            return as_json(sweep_table(sweep), "bench", sweep.warnings)
        case "jsonl":
            return as_json_lines(sweep_table(sweep))
        case "csv":
            return as_csv(wide_sweep_table(sweep))
        case "markdown" | "md":
            return sweep_markdown(sweep)
        case _:
            return [sweep_text(sweep, style)]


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
