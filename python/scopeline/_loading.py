"""Reads files, folders and streams into one profile."""

from __future__ import annotations

import os

from scopeline._native import Reader
from scopeline._profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import BinaryIO

    Path = str | os.PathLike[str]
    Source = str | BinaryIO

_SUFFIXES = (".json", ".json.gz")


class UnreadableFile(ValueError):
    """Its message is one line, with the file's name and the cause."""


def load(path_or_paths: Path | Iterable[Path]) -> Profile:
    """Reads a saved profile or any tool's Chrome trace, gzipped or not.

    The files of a list or a folder are merged. A damaged file gives its whole events and a
    warning; one that gives nothing raises ValueError.
    """
    if isinstance(path_or_paths, str | bytes | os.PathLike):
        return read([os.fsdecode(path_or_paths)])
    return read([os.fsdecode(path) for path in path_or_paths])


def read(
    sources: Iterable[Path | BinaryIO],
    progress: Callable[[int, int | None], None] | None = None,
    *,
    events: bool = True,
) -> Profile:
    """`progress` is told the stored bytes read so far, and their total if that is known."""
    groups = [_members(source) for source in sources]
    if not groups:
        raise ValueError("there is nothing to read: give at least one file or folder")
    total, done = _total_size(member for _, members in groups for member in members), 0

    def count(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    reader = Reader(events)
    for in_folder, members in groups:
        failures = []
        for member in members:
            try:
                _read_one(reader, member, count)
            except UnreadableFile as error:
                failures.append(error)
                reader.warn(f"Skipped {error}")
        # A folder may hold other files, and ranks that died before they wrote anything.
        if failures and (not in_folder or len(failures) == len(members)):
            raise failures[0] from None
    try:
        return Profile(reader.merge())
    except ValueError as error:
        raise UnreadableFile(f"these files cannot be merged: {error}") from None


def files_of(path: Path) -> list[str]:
    return [member for member in _members(path)[1] if isinstance(member, str)]


def _members(source: Path | BinaryIO) -> tuple[bool, list[Source]]:
    """Whether it is a folder, and what it stands for."""
    if not isinstance(source, str | os.PathLike):
        return False, [source]
    path = os.fspath(source)
    if not os.path.isdir(path):
        return False, [path]
    try:
        names = sorted(name for name in os.listdir(path) if name.lower().endswith(_SUFFIXES))
    except OSError as error:
        raise UnreadableFile(f"{path}: {error.strerror}") from None
    if not names:
        raise UnreadableFile(f"{path}: the folder holds no .json or .json.gz file")
    return True, [os.path.join(path, name) for name in names]


def _total_size(sources: Iterable[Source]) -> int | None:
    total = 0
    for source in sources:
        if not isinstance(source, str) or not os.path.isfile(source):
            return None
        total += os.path.getsize(source)
    return total


def _read_one(reader: Reader, source: Source, count: Callable[[int], None]) -> None:
    from contextlib import nullcontext

    from scopeline._decoding import DamagedGzip, utf8_chunks

    name = source if isinstance(source, str) else str(getattr(source, "name", "<stream>"))
    reader.begin(name)
    damage = None
    try:
        with open(source, "rb") if isinstance(source, str) else nullcontext(source) as stream:
            try:
                for chunk in utf8_chunks(stream, count):
                    reader.feed(chunk)
            except DamagedGzip as error:
                damage = error
        reader.end()
    except OSError as error:
        raise UnreadableFile(f"{name}: {error.strerror or error}") from None
    except ValueError as error:
        raise UnreadableFile(f"{name}: {damage or error}") from None
    if damage:
        reader.warn(f"{name}: {damage}.")
