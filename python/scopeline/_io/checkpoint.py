"""Tells whose a checkpoint is, by its name and its first few bytes."""

from __future__ import annotations

import io
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from scopeline._io.decoding import DamagedGzip, utf8_chunks

NAME = re.compile(r"\d{8}T\d{6}Z-.*-pid\d+-(?P<family>[0-9a-f]{16})(-child)?\.json(\.gz)?")
# Not a JSON parser: the reader gets past damage, and what it can read must go to the right run.
_TEXT = rb'"(?:[^"\\]|\\.)*+"'
_PROCESS = re.compile(rb'"processes"\s*:\s*\[\s*\{((?:%s|[^"}]){0,4096}+)\}' % _TEXT)
_FIELD = re.compile(rb'"(\w+)"\s*:\s*(%s|true|\d[\d.]{0,40}(?:[eE][-+]?\d{1,2})?)' % _TEXT)
_HEAD_BYTES = 4096
_NAMES = "job", "attempt", "master", "instance", "worker_of", "launch", "command", "family"

Process = tuple[str, int, int | None]


@dataclass(frozen=True)
class Checkpoint:
    """The texts are those of docs/reference/file-format.md."""

    path: str
    process: Process  # host, pid, rank: containers can share the first two
    boot: str
    rank: int | None
    world_size: int
    job: str
    attempt: str
    master: str
    instance: str
    worker_of: str
    launch: str
    command: str
    family: str
    is_child: bool
    birth: int  # of the process
    start: int
    end: int


def peek(path: str) -> Checkpoint | None:
    def number(key: str) -> int:
        return int(Decimal(fields[key] or "0"))  # a tool may have written 1 as 1.0

    try:
        fields = defaultdict(str, _first_process(path))
        rank = number("rank") if "rank" in fields else None
        start = number("unix_start_ns")
        checkpoint = Checkpoint(
            path=path,
            process=(fields["host"], number("pid"), rank),
            boot=fields["boot"] or fields["host"],
            rank=rank,
            world_size=number("world_size"),
            **{key: fields[key] for key in _NAMES},
            is_child=fields["is_child"] == "true",
            birth=start - number("age_ns"),
            start=start,
            end=start + number("length_ns"),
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
