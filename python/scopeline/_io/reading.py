"""Reads files, folders and streams into one profile."""

from __future__ import annotations

import os
from contextlib import nullcontext

from scopeline._native import ProfileData, Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from concurrent.futures import Executor
    from typing import BinaryIO

    Path = str | os.PathLike[str]
    Source = str | BinaryIO

_MOST_TASKS = 256
_MOST_THREADS, _MOST_HELPERS = 8, 3  # each file that is being read takes memory
_BATCHES_A_THREAD = 16
_BYTES_TO_NAME = 8192


class UnreadableFile(ValueError):
    """Its message is one line, with the file's name and the cause."""


class UnopenedFile(UnreadableFile):
    """It is not there, or not ours to read, as opposed to damaged."""


def read(
    sources: Iterable[Path | BinaryIO],
    progress: Callable[[int, int | None], None] | None = None,
    *,
    events: bool = True,
    executor: Executor | None = None,
) -> ProfileData:
    """`progress` is told the stored bytes read so far, and their total if that is known."""
    reader = Reader(events)
    named = [pair for source in sources for pair in _chosen_members(source, reader)]
    if not named:
        raise ValueError("there is nothing to read: give at least one file or folder")
    members = [member for member, _ in named]
    if executor is None:
        outcomes: Iterable[UnreadableFile | None] = _read_here(reader, members, events, progress)
    else:
        outcomes = _read_elsewhere(reader, list(map(str, members)), events, executor)
    failures = []
    for (_, is_named), failure in zip(named, outcomes, strict=True):
        # Ranks die in the middle of a file, but a name that leads nowhere is a mistake.
        if is_named and isinstance(failure, UnopenedFile):
            raise failure
        if failure:
            failures.append(failure)
    if len(failures) == len(members):
        raise failures[0]
    if not any(is_named for _, is_named in named) and (copies := reader.drop_copies()):
        reader.warn(
            f"Skipped {copies:,} of the files: each repeats a trace beside it, to the nanosecond."
        )
    return _merged(reader)


def merge_with(profiles: Iterable[ProfileData], files: Iterable[str]) -> ProfileData:
    """A file that cannot be read becomes a warning."""
    reader = Reader(True)
    for profile in profiles:
        reader.add(profile)
    for file in files:
        _try_reading(reader, file)
    return _merged(reader)


def is_named_as_a_trace(name: str) -> bool:
    """`gzip -c` leaves the name to the user, who may well write `rank3.gz`."""
    stem, suffix = os.path.splitext(name.lower())
    return suffix == ".json" or (suffix == ".gz" and os.path.splitext(stem)[1] in ("", ".json"))


def files_of(path: Path) -> list[str]:
    path = os.fspath(path)
    if not os.path.isdir(path):
        return [path]
    try:
        names = sorted(name for name in os.listdir(path) if is_named_as_a_trace(name))
    except OSError as error:
        raise UnopenedFile(f"{path}: {error.strerror}") from None
    if not names:
        raise UnreadableFile(f"{path}: the folder holds no .json or .json.gz file")
    return [os.path.join(path, name) for name in names]


def _chosen_members(source: Path | BinaryIO, reader: Reader) -> list[tuple[Source, bool]]:
    """What it stands for, each with whether the caller named it."""
    if not isinstance(source, str | os.PathLike):
        return [(source, True)]
    if not os.path.isdir(source):
        return [(os.fspath(source), True)]
    from scopeline._io.runs import latest_run

    files, notes = latest_run(os.fspath(source), files_of(source))
    for note in notes:
        reader.warn(note)
    return [(file, False) for file in files]


def _merged(reader: Reader) -> ProfileData:
    try:
        return reader.merge()
    except ValueError as error:
        raise UnreadableFile(f"these files cannot be merged: {error}") from None


def _total_size(sources: Iterable[Source]) -> int | None:
    total = 0
    for source in sources:
        if not isinstance(source, str) or not os.path.isfile(source):
            return None
        total += os.path.getsize(source)
    return total


def _read_here(
    reader: Reader,
    members: list[Source],
    events: bool,
    progress: Callable[[int, int | None], None] | None,
) -> list[UnreadableFile | None]:
    """The cores share out the files, and if there are more cores, each file's pieces."""
    import threading

    from scopeline._io.spreading import spread, usable_cores

    total, done = _total_size(members), 0
    lock, failed = threading.Lock(), threading.Event()
    cores = min(usable_cores(), _MOST_THREADS)
    helpers = min(max(cores // len(members) - 1, 0), _MOST_HELPERS)
    size = -(-len(members) // (cores * _BATCHES_A_THREAD))
    readers = {at: Reader(events) for at in range(0, len(members), size)}
    outcomes: list[UnreadableFile | None] = [None] * len(members)

    def count(more: int) -> None:
        nonlocal done
        if failed.is_set():
            raise KeyboardInterrupt
        with lock:
            done += more
            if progress:
                progress(done, total)

    def read_batch(first: int) -> None:
        for at, member in enumerate(members[first : first + size], first):
            outcomes[at] = _try_reading(readers[first], member, count, helpers)

    spread(read_batch, list(readers), cores, failed)
    for one in readers.values():
        reader.take_over(one)
    return outcomes


def _read_elsewhere(
    reader: Reader, files: list[str], events: bool, executor: Executor
) -> Iterator[UnreadableFile | None]:
    paths = [os.path.abspath(file) for file in files]  # a worker has a directory of its own
    size = -(-len(paths) // _MOST_TASKS)
    batches = [paths[at : at + size] for at in range(0, len(paths), size)]
    tasks = [executor.submit(_read_apart, batch, events) for batch in batches][::-1]
    try:
        while tasks:
            for outcome in tasks.pop().result():
                if isinstance(outcome, ProfileData):
                    reader.add(outcome)
                    yield None
                else:
                    reader.warn(f"Skipped {outcome}")
                    yield outcome
    finally:
        for task in tasks:
            task.cancel()


def _read_apart(files: list[str], events: bool) -> list[ProfileData | UnreadableFile]:
    """Unmerged, so that the result does not depend on how files were shared out."""
    readers = ((Reader(events), file) for file in files)
    return [_try_reading(reader, file) or reader.merge(is_all=False) for reader, file in readers]


def _try_reading(
    reader: Reader, source: Source, count: Callable[[int], None] | None = None, helpers: int = 0
) -> UnreadableFile | None:
    from scopeline._io.decoding import DamagedGzip, utf8_chunks

    name = source if isinstance(source, str) else str(getattr(source, "name", "<stream>"))
    reader.begin(name, helpers)
    damage, start = None, b""
    failure: UnreadableFile | None = None
    try:
        with open(source, "rb") if isinstance(source, str) else nullcontext(source) as stream:
            try:
                for chunk in utf8_chunks(stream, count):
                    start += chunk[: _BYTES_TO_NAME - len(start)]
                    reader.feed(chunk)
            except DamagedGzip as error:
                damage = error
        reader.end()
    except OSError as error:
        failure = UnopenedFile(f"{name}: {error.strerror or error}")
    except ValueError as error:
        from scopeline._io.other_formats import other_format_of

        failure = UnreadableFile(f"{name}: {damage or other_format_of(start) or error}")
    finally:
        reader.abandon()
    if failure or damage:
        reader.warn(f"Skipped {failure}" if failure else f"{name}: {damage}.")
    return failure
