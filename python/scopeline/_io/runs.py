"""Sorts a folder's checkpoints into runs, and chooses the files to read."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from scopeline._io.checkpoint import Checkpoint, Process, checkpoints_among, family_in_name, peek
from scopeline._io.rank_matching import match_ranks

_RANKS_NAMED = 8
_COPY = "Skipped {}: it repeats the checkpoints beside it."
_MERGED_IN = "{} is another recording than the checkpoints beside it, and was merged in."
_UNPLACED = (
    "Skipped {}: it is too damaged to tell that it is of the latest run. Name it to read what is "
    "left."
)
_APART = (
    "Files of other ranks were not merged with these: nothing shows that their processes lived at "
    "the same time. If they are one job, name all the files."
)
_REPEATS = (
    "A script that set SCOPELINE_OUTPUT ran one command several times, and these were read as "
    "stages of one run. If they are repeats, start each with scopeline run."
)


@dataclass
class Run:
    checkpoints: list[Checkpoint] = field(default_factory=list)  # in order of start
    doubts: set[str] = field(default_factory=set)


def latest_run(folder: str, paths: list[str]) -> tuple[list[str], list[str]]:
    """The files to read, and what to tell the reader."""
    every = checkpoints_among(paths)
    if not every:
        return paths, []
    *earlier, run = runs_of(every)
    chosen = _files_to_read(run)
    repeats = {one.path for one in run.checkpoints}.difference(chosen)
    notes = [_COPY.format(path) for path in sorted(repeats)]

    known = {one.path for one in every}
    for path, is_read, note in _strays([one for one in paths if one not in known], every, run):
        chosen += [path] * is_read
        notes += [note.format(path)] if note else []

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


def runs_of(every: list[Checkpoint]) -> list[Run]:
    """From checkpoints in order of start. The last run has the recording that began last."""
    links = _Links()
    for first, second in _shared_names(every):
        links.join(first, second)
    jobs = match_ranks(every, lambda one: links.root(one.family))
    for job in jobs:
        for one in job.checkpoints:
            links.join(job.first.family, one.family)

    runs: dict[str, Run] = defaultdict(Run)
    for one in every:
        runs[links.root(one.family)].checkpoints.append(one)
    for job in jobs:
        run, before = (runs[links.root(one.first.family)] for one in (job, job.may_continue or job))
        run.doubts |= job.doubts
        if before is not run:
            run.doubts.add(_APART)
            before.doubts.add(_APART)
    for run in filter(_has_repeats, runs.values()):
        run.doubts.add(_REPEATS)
    return sorted(runs.values(), key=_latest_start)


def without_repeats(run: list[Checkpoint]) -> list[Checkpoint]:
    """Two recordings of one process at one time hold the same calls. The earlier has them all."""
    first = set(_first_at_a_time(run))
    # So it is with their children, whose files may hold other workers than the one that they name.
    repeats = {one.family for one in run if not one.is_child and one not in first}
    return _first_at_a_time([one for one in run if one.family not in repeats])


class _Links:
    """Disjoint sets of names."""

    def __init__(self) -> None:
        self._next: dict[str, str] = {}

    def join(self, first: str, second: str) -> None:
        self._next[self.root(second)] = self.root(first)

    def root(self, name: str) -> str:
        while (above := self._next.get(name, name)) != name:
            self._next[name] = self._next.get(above, above)
            name = above
        return name


def _shared_names(every: list[Checkpoint]) -> Iterator[tuple[str, str]]:
    recorded = {one.instance for one in every}
    workers: dict[Hashable, list[Checkpoint]] = defaultdict(list)
    for one in every:
        yield from ((one.family, name) for name in (one.launch, one.instance) if name)
        if one.worker_of and one.worker_of in recorded:
            yield one.family, one.worker_of
        elif one.worker_of:
            workers[one.worker_of, one.rank].append(one)
        elif not one.instance and not one.launch:  # a file that has no names goes by its times
            workers[None if one.rank is None else one.process].append(one)
    # Those that live together work together. One after another, they are a driver's repeats.
    for siblings in workers.values():
        last, *later = sorted(siblings, key=lambda one: one.birth)
        for one in later:
            if one.birth <= last.end:
                yield last.family, one.family
            last = max(last, one, key=lambda one: one.end)


def _has_repeats(run: Run) -> bool:
    latest: dict[Hashable, Checkpoint] = {}
    for one in run.checkpoints:
        if one.command and not one.is_child:
            before = latest.get((one.command, one.rank), one)
            if before.instance != one.instance and before.end < one.birth:
                return True
            latest[one.command, one.rank] = one
    return False


def _latest_start(run: Run) -> int:
    """Not by workers, or two jobs that run side by side would take turns."""
    return max((not one.is_child, one.start) for one in run.checkpoints)[1]


def _first_at_a_time(run: list[Checkpoint]) -> list[Checkpoint]:
    kept: list[Checkpoint] = []
    until: dict[Process, int] = {}
    for one in run:
        if one.start >= until.get(one.process, 0):
            kept.append(one)
            until[one.process] = one.end
    return kept


def _files_to_read(run: Run) -> list[str]:
    kept = without_repeats(run.checkpoints)
    return [one.path for one in sorted(kept, key=lambda one: -1 if one.rank is None else one.rank)]


def _strays(
    paths: list[str], every: list[Checkpoint], run: Run
) -> Iterator[tuple[str, bool, str | None]]:
    """Whether to read each file that is no sound checkpoint, and what to say of it."""
    families, in_run = {one.family for one in every}, {one.family for one in run.checkpoints}
    spans: dict[Process, list[range]] = defaultdict(list)
    for one in every:
        spans[one.process].append(range(one.start, one.end))
    for path in paths:
        if family := family_in_name(path):
            yield path, family in in_run, None if family in in_run else _UNPLACED
        elif not (saved := peek(path)):
            yield path, True, None
        elif saved.family in families or any(
            (saved.start + saved.end) // 2 in span for span in spans[saved.process]
        ):
            yield path, False, _COPY
        else:
            yield path, True, _MERGED_IN


def _pattern_of(folder: str, run: Run) -> str:
    family, *more = {one.family for one in run.checkpoints}
    return "" if more else f", such as {os.path.join(folder, f'*{family}*')} for the run before"


def _caveats(folder: str, run: Run) -> list[str]:
    return _missing_ranks(folder, run.checkpoints) + sorted(run.doubts)


def _without_launchers(run: list[Checkpoint]) -> list[Checkpoint]:
    """As csrc/profile/analysis/processes.cpp tells them: their children are numbered anew."""
    ranked = [one for one in run if one.rank is not None]
    parents = (one for one in ranked if not one.is_child and one.rank_from != "torch.distributed")
    inherited = {one.family: (one.world_size, one.rank_from) for one in parents}
    anew = [one for one in ranked if inherited.get(one.family) != (one.world_size, one.rank_from)]
    launching = {one.family for one in anew}
    return anew + [one for one in ranked if one.family not in launching]


def _missing_ranks(folder: str, run: list[Checkpoint]) -> list[str]:
    run = _without_launchers(run)
    if all(one.may_be_alone for one in run):
        return []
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
