"""Chooses the files to read from a folder of checkpoints."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from scopeline._io.checkpoint import NAME, Checkpoint, Process, peek
from scopeline._io.run_grouping import Run, runs_of

_RANKS_NAMED = 8


def checkpoints_among(paths: Iterable[str]) -> list[Checkpoint]:
    """In order of start, and without those that are too damaged to say whose they are."""
    found = (peek(path) for path in paths if NAME.fullmatch(os.path.basename(path)))
    return sorted((one for one in found if one and one.family), key=lambda one: one.start)


def latest_run(folder: str, paths: list[str]) -> tuple[list[str], list[str]]:
    """The files to read, and what to tell the reader."""
    every = checkpoints_among(paths)
    if not every:
        return paths, []
    *earlier, run = runs_of(every)
    chosen = _files_to_read(run)
    repeats = {one.path for one in run.checkpoints}.difference(chosen)
    notes = [_repeat(path) for path in sorted(repeats)]

    known = {one.path for one in every}
    for path, is_read, note in _strays([one for one in paths if one not in known], every, run):
        chosen += [path] * is_read
        notes += filter(None, [note])

    if earlier:
        newest = os.path.basename(earlier[-1].checkpoints[-1].path)
        notes.append(
            f"{folder} holds more than one run, and only the latest was read. Left out "
            f"{len(every) - len(run.checkpoints):,} of its files, the newest being {newest}."
            f" Name files to read those{_pattern_of(folder, earlier[-1])}."
        )
    return chosen, notes + _caveats(folder, run)


def runs_among(every: list[Checkpoint]) -> Iterator[tuple[list[str], list[str]]]:
    """From the latest back: each run's files, and what to tell the reader of that run."""
    for run in reversed(runs_of(every)):
        folder = os.path.dirname(run.checkpoints[-1].path) or "."
        yield _files_to_read(run), _caveats(folder, run)


def without_repeats(run: list[Checkpoint]) -> list[Checkpoint]:
    """Two recordings of one process at one time hold the same calls. The earlier has them all."""
    first = set(_first_at_a_time(run))
    # So it is with their children, whose files may hold other workers than the one that they name.
    repeats = {one.family for one in run if not one.is_child and one not in first}
    return _first_at_a_time([one for one in run if one.family not in repeats])


def _first_at_a_time(run: list[Checkpoint]) -> list[Checkpoint]:
    kept: list[Checkpoint] = []
    until: dict[Process, int] = {}
    for one in run:
        if one.start >= until.get(one.process, 0):
            kept.append(one)
            until[one.process] = one.end
    return kept


def _files_to_read(run: Run) -> list[str]:
    return [one.path for one in sorted(without_repeats(run.checkpoints), key=_by_rank)]


def _strays(
    paths: list[str], every: list[Checkpoint], run: Run
) -> Iterator[tuple[str, bool, str | None]]:
    """Whether to read each file that is no sound checkpoint, and what to say of it."""
    families, in_run = {one.family for one in every}, {one.family for one in run.checkpoints}
    spans: dict[Process, list[range]] = defaultdict(list)
    for one in every:
        spans[one.process].append(range(one.start, one.end))
    for path in paths:
        if name := NAME.fullmatch(os.path.basename(path)):
            is_read = name["family"] in in_run
            yield path, is_read, None if is_read else _unplaced(path)
        elif not (saved := peek(path)):
            yield path, True, None
        elif saved.family in families or any(
            (saved.start + saved.end) // 2 in span for span in spans[saved.process]
        ):
            yield path, False, _repeat(path)
        else:
            yield path, True, _merged_in(path)


def _unplaced(path: str) -> str:
    return (
        f"Skipped {path}: it is too damaged to tell that it is of the latest run. "
        "Name it to read what is left."
    )


def _merged_in(path: str) -> str:
    return f"{path} is another recording than the checkpoints beside it, and was merged in."


def _repeat(path: str) -> str:
    return f"Skipped {path}: it repeats the checkpoints beside it."


def _pattern_of(folder: str, run: Run) -> str:
    family, *more = {one.family for one in run.checkpoints}
    return "" if more else f", such as {os.path.join(folder, f'*{family}*')} for the run before"


def _by_rank(checkpoint: Checkpoint) -> int:
    return -1 if checkpoint.rank is None else checkpoint.rank


def _caveats(folder: str, run: Run) -> list[str]:
    return _missing_ranks(folder, run.checkpoints) + sorted(run.doubts)


def _missing_ranks(folder: str, run: list[Checkpoint]) -> list[str]:
    size = max(one.world_size for one in run)
    present = {one.rank for one in run if one.rank is not None and one.rank < size}
    if len(present) == size:
        return []
    candidates = range(min(size, len(present) + _RANKS_NAMED))
    missing = [str(rank) for rank in candidates if rank not in present][:_RANKS_NAMED]
    more = ", ..." if size - len(present) > len(missing) else ""
    return [
        f"{folder} has {len(present):,} of the job's {size:,} ranks. "
        f"Missing: {', '.join(missing)}{more}."
    ]
