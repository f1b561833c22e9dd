"""Sorts the checkpoints in a folder into runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from scopeline._checkpoint import NAME, Checkpoint, Process, peek

_RANKS_NAMED = 8


def children_in(folder: str, family: str) -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:  # its writers have said so
        return []
    suffix = f"-{family}-child.json"
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix)]


def checkpoints_among(paths: Iterable[str]) -> list[Checkpoint]:
    """In order of start, and without those that are too damaged to say whose they are."""
    found = (peek(path) for path in paths if NAME.fullmatch(os.path.basename(path)))
    return sorted((one for one in found if one and one.family), key=lambda one: one.start)


def latest_run(folder: str, paths: list[str]) -> tuple[list[str], list[str]]:
    """The files to read, and what to tell the reader."""
    every = checkpoints_among(paths)
    if not every:
        return paths, []
    run = _latest_of(every)
    chosen = [one.path for one in sorted(without_repeats(run), key=_by_rank)]
    in_run, known = {one.path for one in run}, {one.path for one in every}
    notes = [_repeat(path) for path in sorted(in_run.difference(chosen))]

    for path in (path for path in paths if path not in known):
        is_read, note = _judge_stray(path, every, run)
        chosen += [path] * is_read
        notes += filter(None, [note])

    if earlier := [one for one in every if one.path not in in_run]:
        notes.append(
            f"{folder} holds more than one run, and only the latest was read. Left out "
            f"{len(earlier):,} of its files, the newest being {os.path.basename(earlier[-1].path)}."
            f" Name files to read those{_pattern_of_latest(folder, earlier)}."
        )
    return chosen, notes + _missing_ranks(folder, run)


def runs_among(every: list[Checkpoint]) -> Iterator[tuple[list[str], list[str]]]:
    """From the latest back: each run's files, and what to tell the reader of that run."""
    left = without_repeats(every)
    while left:
        run = _latest_of(left)
        folder = os.path.dirname(left[-1].path) or "."
        yield [one.path for one in sorted(run, key=_by_rank)], _missing_ranks(folder, run)
        taken = set(run)
        left = [one for one in left if one not in taken]


def without_repeats(run: list[Checkpoint]) -> list[Checkpoint]:
    """Two recordings of one process at one time hold the same calls. The earlier has them all."""
    kept: list[Checkpoint] = []
    until: dict[Process, int] = {}
    for one in run:
        if one.start >= until.get(one.process, 0):
            kept.append(one)
            until[one.process] = one.end
    return kept


def _judge_stray(
    path: str, every: list[Checkpoint], run: list[Checkpoint]
) -> tuple[bool, str | None]:
    """Whether to read a file that is no sound checkpoint, and what to say of it."""
    if name := NAME.fullmatch(os.path.basename(path)):
        if any(one.family == name["family"] for one in run):
            return True, None
        return False, (
            f"Skipped {path}: it is too damaged to tell that it is of the latest run. "
            "Name it to read what is left."
        )
    if not (saved := peek(path)):
        return True, None
    middle = (saved.start + saved.end) // 2
    if any(
        one.family == saved.family
        or (one.process == saved.process and one.start <= middle < one.end)
        for one in every
    ):
        return False, _repeat(path)
    return True, f"{path} is another recording than the checkpoints beside it, and was merged in."


def _repeat(path: str) -> str:
    return f"Skipped {path}: it repeats the checkpoints beside it."


def _pattern_of_latest(folder: str, every: list[Checkpoint]) -> str:
    family, *more = {one.family for one in _latest_of(every)}
    return "" if more else f", such as {os.path.join(folder, f'*{family}*')} for the run before"


def _by_rank(checkpoint: Checkpoint) -> int:
    return -1 if checkpoint.rank is None else checkpoint.rank


class _Cluster:
    """Checkpoints of one job, with one recording for each rank."""

    def __init__(self) -> None:
        self.members: list[Checkpoint] = []
        self.families: dict[int, str] = {}  # by rank
        self.end = 0

    def admits(self, one: Checkpoint) -> bool:
        return one.rank is None or self.families.get(one.rank, one.family) == one.family

    def add(self, one: Checkpoint) -> None:
        self.members.append(one)
        self.end = max(self.end, one.end)
        if one.rank is not None:
            self.families[one.rank] = one.family


def _clusters(every: list[Checkpoint]) -> list[list[Checkpoint]]:
    """The last has the latest start. Ranks share no name for their run, so it goes by time."""
    jobs: dict[tuple[str, int, bool], list[_Cluster]] = {}
    for one in every:
        clusters = jobs.setdefault((one.job, one.world_size, one.rank is None), [])
        if not clusters or one.start > clusters[-1].end or not clusters[-1].admits(one):
            clusters.append(_Cluster())
        clusters[-1].add(one)

    runs: list[_Cluster] = []
    for first, *later in jobs.values():
        runs.append(first)
        for cluster in later:
            # Ranks need not record at the same time.
            if cluster.families and all(map(runs[-1].admits, cluster.members)):
                for one in cluster.members:
                    runs[-1].add(one)
            else:
                runs.append(cluster)
    return sorted((run.members for run in runs), key=lambda members: members[-1].start)


def _latest_of(every: list[Checkpoint]) -> list[Checkpoint]:
    cluster = _clusters(every)[-1]
    families = {one.family for one in cluster}
    launches = {one.launch for one in cluster} - {""}
    return [one for one in every if one.family in families or one.launch in launches]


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
