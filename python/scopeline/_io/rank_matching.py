"""Finds the ranks that were started apart and are one job.

They share no name of ours, since recording sends nothing. They share their launcher's names, which
the next attempt may have too, and their processes live at the same time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from scopeline._io.checkpoint import Checkpoint

_CLOCK_SLACK_NS = 5 * 10**9

_ADDRESSES = (
    "Ranks that had different MASTER_ADDR values were read as one job, since all else agrees. If "
    "they are separate jobs, name the files of one."
)
_CLOCKS = (
    "Ranks on several hosts were read as one job, but their clocks cannot rule out that they are "
    "separate attempts. If they are, name the files of one."
)
_RIVALS = (
    "Jobs that look alike began together, and nothing tells which ranks belong to which, so they "
    "were not merged. Give each job its own folder, or name the files of one."
)

_Item = TypeVar("_Item")


@dataclass(eq=False)
class Job:
    """Ranks that belong together, each of them once."""

    checkpoints: list[Checkpoint]
    ranks: set[int | None]
    births: tuple[int, int]  # of its first part and its last
    end: int  # until when all of its parts are known to have lived
    doubts: set[str] = field(default_factory=set)
    may_continue: Job | None = None  # one that it would fit, but for their times

    @staticmethod
    def of(checkpoints: list[Checkpoint]) -> Job:
        """Of one part: ranks that are known to have been started together."""
        birth, end = min(one.birth for one in checkpoints), max(one.end for one in checkpoints)
        return Job(checkpoints, {one.rank for one in checkpoints}, (birth, birth), end)

    @property
    def first(self) -> Checkpoint:
        return self.checkpoints[0]

    @property
    def is_whole(self) -> bool:
        return len(self.ranks) == self.first.world_size

    def copy(self) -> Job:
        return Job([*self.checkpoints], {*self.ranks}, self.births, self.end, {*self.doubts})

    def gap_to(self, other: Job) -> int:
        """At most 0 if all of both lived at one moment."""
        return max(self.births[1], other.births[1]) - min(self.end, other.end)

    def absorb(self, other: Job) -> None:
        self.checkpoints += other.checkpoints
        self.ranks |= other.ranks
        self.doubts |= other.doubts
        self.births = min(self.births[0], other.births[0]), max(self.births[1], other.births[1])
        self.end = min(self.end, other.end)


def match_ranks(every: list[Checkpoint], launch_of: Callable[[Checkpoint], str]) -> list[Job]:
    ranked = (one for one in every if one.rank is not None)
    launches = _grouped(ranked, lambda one: (launch_of(one), _names(one)))
    parts = (part for launch in launches for part in _attempts(launch))
    return [job for alike in _grouped(parts, lambda job: _names(job.first)) for job in _sort(alike)]


def _names(one: Checkpoint) -> Hashable:
    return one.job, one.attempt, one.world_size, one.master.rpartition(":")[2]


def _attempts(launch: list[Checkpoint]) -> Iterator[Job]:
    """A launch may start its ranks again. A rank's workers and recordings are no new start."""
    attempt: list[Checkpoint] = []
    ends: dict[int | None, int] = {}
    for one in sorted(launch, key=lambda one: one.birth):
        if not one.is_child and one.birth > ends.get(one.rank, one.birth):
            yield Job.of(attempt)
            attempt, ends = [], {}
        attempt.append(one)
        ends[one.rank] = max(ends.get(one.rank, 0), one.end)
    yield Job.of(attempt)


def _sort(parts: list[Job]) -> list[Job]:
    """Of parts with the same names. The best evidence comes first."""
    jobs: list[Job] = []
    rivals: list[Job] = []
    for at_one_address in _grouped(parts, lambda job: _address(job.first)):
        jobs += _join_contemporaries(at_one_address, rivals)
    # Hosts may know their master by different names.
    whole = [job for job in jobs if job.is_whole]
    jobs = whole + _join_contemporaries([job for job in jobs if not job.is_whole], rivals)
    jobs = _join_in_turn(jobs, _were_started_as_one)
    jobs = _join_in_turn(jobs, _differ_by_their_clocks, _CLOCKS)

    for earlier, later in pairwise(jobs):
        if earlier.ranks.isdisjoint(later.ranks):
            later.may_continue = earlier
        for job, neighbour in (earlier, later), (later, earlier):
            if not neighbour.is_whole and _may_have_taken_from(job, neighbour):
                job.doubts.add(_CLOCKS)
    for job in jobs:
        if len({_address(one) for one in job.checkpoints if not _meets_locally(one)}) > 1:
            job.doubts.add(_ADDRESSES)
    for job in rivals:
        job.doubts.add(_RIVALS)
    return jobs + rivals


def _join_contemporaries(parts: list[Job], rivals: list[Job]) -> list[Job]:
    """Parts that could as well be matched in another way go to `rivals`, as they were."""
    jobs = _join_nearest([part.copy() for part in parts])
    crowds = [[job] for job in jobs[:1]]
    for earlier, later in pairwise(jobs):
        spread = max(job.births[1] - job.births[0] for job in (earlier, later))
        is_near = later.births[0] - earlier.births[1] <= spread + _CLOCK_SLACK_NS
        if not is_near or earlier.gap_to(later) > 0:
            crowds.append([])
        crowds[-1].append(later)

    by_first_file = {part.first.path: part for part in parts}
    settled = []
    for crowd in crowds:
        paths = (one.path for job in crowd for one in job.checkpoints)
        members = [by_first_file[path] for path in paths if path in by_first_file]
        if 1 < len(crowd) < len(members):
            rivals += members
        else:
            settled += crowd
    return settled


def _join_nearest(jobs: list[Job]) -> list[Job]:
    """Those that lived at one time, and first those that were born closest together."""
    jobs = sorted(jobs, key=lambda job: job.births)
    gaps = [later.births[0] - earlier.births[1] for earlier, later in pairwise(jobs)]
    other_end = list(range(len(jobs)))  # of a joined stretch, whose job is at both of its ends
    for at in sorted(range(len(gaps)), key=gaps.__getitem__):
        small, large = sorted(jobs[at : at + 2], key=lambda job: len(job.checkpoints))
        if small.ranks.isdisjoint(large.ranks) and small.gap_to(large) <= 0:
            large.absorb(small)
            start, end = other_end[at], other_end[at + 1]
            jobs[start] = jobs[end] = large
            other_end[start], other_end[end] = end, start
    joined, at = [], 0
    while at < len(jobs):
        joined.append(jobs[at])
        at = other_end[at] + 1
    return joined


def _join_in_turn(
    jobs: list[Job], belong: Callable[[Job, Job], bool], doubt: str | None = None
) -> list[Job]:
    joined: list[Job] = []
    for job in sorted(jobs, key=lambda job: job.births):
        if joined and joined[-1].ranks.isdisjoint(job.ranks) and belong(joined[-1], job):
            joined[-1].absorb(job)
            joined[-1].doubts.update(filter(None, [doubt]))
        else:
            joined.append(job)
    return joined


def _were_started_as_one(one: Job, other: Job) -> bool:
    first, second = one.first, other.first
    if first.attempt or (first.worker_of and first.worker_of == second.worker_of):
        return True
    return not first.instance and not second.instance  # such files do not tell a process's age


def _differ_by_their_clocks(one: Job, other: Job) -> bool:
    return one.first.boot != other.first.boot and 0 < one.gap_to(other) <= _CLOCK_SLACK_NS


def _may_have_taken_from(job: Job, neighbour: Job) -> bool:
    """Attempts that are briefer than the clocks' difference can be matched one off."""
    is_brief = job.end - job.births[1] < _CLOCK_SLACK_NS
    is_near = job.gap_to(neighbour) <= _CLOCK_SLACK_NS
    return is_brief and is_near and len({one.boot for one in job.checkpoints}) > 1


def _meets_locally(one: Checkpoint) -> bool:
    address = one.master.rpartition(":")[0]
    return address.startswith("127.") or address in ("localhost", "0.0.0.0", "::1", "::")


def _address(one: Checkpoint) -> str:
    address = one.process[0] if _meets_locally(one) else one.master.rpartition(":")[0]
    return address if address[:1].isdigit() else address.partition(".")[0]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> Iterable[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()
