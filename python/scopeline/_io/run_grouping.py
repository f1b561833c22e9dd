"""Sorts checkpoints into runs, by the names that they share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from scopeline._io.checkpoint import Checkpoint
from scopeline._io.rank_matching import match_ranks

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
