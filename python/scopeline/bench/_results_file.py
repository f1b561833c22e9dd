"""Reads saved sweeps."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from types import UnionType
from typing import Any, get_args, get_origin

from scopeline._io.decoding import utf8_chunks
from scopeline.bench._measurement import Measurement, ScopeTime
from scopeline.bench._results import VERSION, VERSION_KEY, Sweep

MOST_BYTES = 256 << 20
_HEAD_BYTES = 1 << 16


def load(path: str | os.PathLike[str]) -> Sweep:
    """Reads what Sweep.save() or `scopeline bench --format jsonl` wrote."""
    name = os.fsdecode(path)
    sweeps = read_sweeps(name)
    if len(sweeps) > 1:
        raise ValueError(f"{name}: it holds {len(sweeps)} runs, and load() reads one")
    return sweeps[0]


def holds_sweeps(name: str) -> bool:
    """Whether it starts as saved results do. If it cannot be read, the trace reader says why."""
    with suppress(OSError, ValueError):
        head = _start_of(name, _HEAD_BYTES)
        if head.lstrip(b'"').startswith(VERSION_KEY.encode()):
            return True  # CSV, which read_sweeps() refuses with the remedy
        return f'"{VERSION_KEY}"'.encode() in head and b'"traceEvents"' not in head
    return False


def read_sweeps(name: str) -> list[Sweep]:
    """One for each run that was appended to the file."""
    try:
        if len(data := _start_of(name, MOST_BYTES)) > MOST_BYTES:
            raise ValueError(f"it is past the limit of {MOST_BYTES >> 20} MiB for results")
        return sweeps_in(data.decode())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from None


def sweeps_in(text: str) -> list[Sweep]:
    runs: dict[str, list[Any]] = {}
    for row in _rows(text):
        _check_version(row)
        runs.setdefault(_checked(row, "started", str), []).append(row)
    if not runs:
        raise ValueError("it holds no benchmark results")
    return [_sweep(rows) for rows in runs.values()]


def _start_of(name: str, size: int) -> bytearray:
    """More than `size` bytes, or all."""
    data = bytearray()
    with open(name, "rb") as file:
        for chunk in utf8_chunks(file):
            data += chunk
            if len(data) > size:
                break
    return data


def _rows(text: str) -> Iterator[Any]:
    """Of JSON Lines however they are indented, of an array of them, or of `--format json`."""
    if text.lstrip('"').startswith(VERSION_KEY):
        raise ValueError("CSV is not read back: save the results with --format jsonl")
    decoder, at = json.JSONDecoder(), 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno} is cut short or is not JSON") from None
        rows = value.get("rows", value) if isinstance(value, dict) else value
        yield from rows if isinstance(rows, list) else [rows]


def _check_version(row: Any) -> None:
    if not isinstance(row, dict) or VERSION_KEY not in row:
        raise ValueError("it holds something other than benchmark results")
    if (version := _checked(row, VERSION_KEY, int)) > VERSION:
        raise ValueError(
            f"its format is version {version}, and this scopeline reads up to {VERSION}: upgrade"
        )


def _sweep(rows: list[Any]) -> Sweep:
    cells = tuple(
        _record(Measurement, row, threads=_checked(row, "thread_num", int | None)) for row in rows
    )
    if not all(cell.median_ns > 0 and cell.mean_ns > 0 for cell in cells):
        raise ValueError("a cell's time is not above zero")
    name = _checked(rows[0], "model_name", str)
    sweep: Sweep = _record(Sweep, rows[0], name=name, _cells=cells)
    return sweep


def _record(kind: Any, row: Mapping[str, Any], **given: Any) -> Any:
    wanted = (field for field in fields(kind) if field.name not in given)
    return kind(**{field.name: _checked(row, field.name, field.type) for field in wanted}, **given)


def _checked(row: Mapping[str, Any], key: str, kind: Any) -> Any:
    try:
        return _as(kind, row.get(key))
    except (TypeError, OverflowError):
        raise ValueError(f"a cell's {key!r} is missing or not valid") from None


def _as(kind: Any, value: Any) -> Any:
    """The value as the annotation `kind` has it, or else TypeError."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is tuple and isinstance(value, list):
        return tuple(_as(inner[0], item) for item in value)
    if origin is Mapping and isinstance(value, dict):
        return {key: _as(inner[1], item) for key, item in value.items()}
    if kind is ScopeTime and isinstance(value, dict):
        return _record(ScopeTime, value)
    allowed = inner if origin is UnionType else (kind,)
    if type(value) is int and int not in allowed:
        value = float(value)  # jq writes 2.0 as 2
    elif type(value) is float and float not in allowed and value.is_integer():
        value = int(value)  # and pandas may write 2 as 2.0
    if type(value) not in allowed or (type(value) is float and not math.isfinite(value)):
        raise TypeError
    return value
