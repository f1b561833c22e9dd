"""Tells whose a checkpoint is, by its name and its first few bytes."""

from __future__ import annotations

import io
import os
import re
from dataclasses import dataclass
from decimal import Decimal

from scopeline._decoding import DamagedGzip, utf8_chunks

NAME = re.compile(r"\d{8}T\d{6}Z-.*-pid\d+-(?P<family>[0-9a-f]{16})(-child)?\.json(\.gz)?")
# Not a JSON parser: the reader gets past damage, and what it can read must go to the right run.
_TEXT = rb'"(?:[^"\\]|\\.)*+"'
_PROCESS = re.compile(rb'"processes"\s*:\s*\[\s*\{((?:%s|[^"}]){0,4096}+)\}' % _TEXT)
_FIELD = re.compile(rb'"(\w+)"\s*:\s*(%s|\d[\d.]{0,40}(?:[eE][-+]?\d{1,2})?)' % _TEXT)
_HEAD_BYTES = 4096

Process = tuple[str, int, int | None]


@dataclass(frozen=True)
class Checkpoint:
    path: str
    process: Process  # host, pid, rank: containers can share the first two
    rank: int | None
    job: str
    world_size: int
    launch: str
    family: str
    start: int
    end: int


def peek(path: str) -> Checkpoint | None:
    def number(key: str) -> int:
        return int(Decimal(fields.get(key, "0")))  # a tool may have written 1 as 1.0

    try:
        fields = _first_process(path)
        rank = number("rank") if "rank" in fields else None
        start = number("unix_start_ns")
        checkpoint = Checkpoint(
            path,
            (fields.get("host", ""), number("pid"), rank),
            rank,
            fields.get("job", ""),
            number("world_size"),
            fields.get("launch", ""),
            fields.get("family", ""),
            start,
            start + number("length_ns"),
        )
    except (OSError, DamagedGzip, ValueError, ArithmeticError):
        return None
    return checkpoint if start else None


def _first_process(path: str) -> dict[str, str]:
    """It is at the very start, unless an editor or jq has laid the file out anew."""
    with open(path, "rb") as file:
        head = next(utf8_chunks(io.BytesIO(file.read(_HEAD_BYTES)), lambda size: None), b"")
        found = _PROCESS.search(head)
        if not found and (b'"scopeline"' in head or NAME.fullmatch(os.path.basename(path))):
            file.seek(0)
            for chunk in utf8_chunks(file, lambda size: None):
                head = head[-_HEAD_BYTES:] + chunk
                if found := _PROCESS.search(head):
                    break
    pairs = _FIELD.findall(found[1]) if found else []
    return {key.decode(): value.decode(errors="replace").strip('"') for key, value in pairs}
