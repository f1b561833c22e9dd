"""Tells whose a checkpoint is, by its name and its first few bytes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scopeline._io.decoding import utf8_chunks
from scopeline._native import first_process

# As csrc/checkpoint/files.cpp writes it.
_NAME = re.compile(r"\d{8}T\d{6}Z-.*-pid\d+-([0-9a-f]{16})(-child)?\.json(\.gz)?")
_RECORD_BYTES = 4096

Process = tuple[str, int, int | None]


@dataclass(frozen=True)
class Checkpoint:
    """The texts are those of docs/reference/file-format.md."""

    path: str
    process: Process  # host, pid, rank: containers can share the first two
    boot: str
    rank: int | None
    world_size: int
    rank_from: str
    may_be_alone: bool
    job: str
    attempt: str
    master: str
    instance: str
    worker_of: str
    launch: str
    command: str
    family: str
    is_child: bool
    incomplete: bool
    idle_ns: int
    birth: int  # of the process
    start: int
    end: int


def family_in_name(path: str) -> str | None:
    """None unless it is named as a checkpoint."""
    name = _NAME.fullmatch(os.path.basename(path))
    return name[1] if name else None


def checkpoints_among(paths: Iterable[str]) -> list[Checkpoint]:
    """In order of start, and without those that are too damaged to say whose they are."""
    found = map(peek, filter(family_in_name, paths))
    return sorted((one for one in found if one and one.family), key=lambda one: one.start)


def peek(path: str) -> Checkpoint | None:
    record = _first_process(path)
    if not record or not (start := record["unix_start_ns"]):
        return None
    record["boot"] = record["boot"] or record["host"]
    return Checkpoint(
        **{key: record[key] for key in Checkpoint.__match_args__ if key in record},
        path=path,
        process=(record["host"], record["pid"], record["rank"]),
        birth=start - record["age_ns"],
        start=start,
        end=start + record["length_ns"],
    )


def _first_process(path: str) -> dict[str, Any] | None:
    """It is at the very start, unless an editor or jq has laid the file out anew."""
    text, is_ours = b"", bool(family_in_name(path))
    with suppress(OSError, ValueError), open(path, "rb") as file:
        for chunk in utf8_chunks(file):
            if record := first_process(text := text[-_RECORD_BYTES:] + chunk):
                return record
            if not (is_ours := is_ours or b'"scopeline"' in text):
                break
    return None
