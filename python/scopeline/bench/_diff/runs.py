"""Reads one side of a diff as separate runs. What shares a run's luck must count only once."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from scopeline import Profile
from scopeline._io.checkpoint import Process, checkpoints_among
from scopeline._io.reading import UnreadableFile, is_named_as_a_trace, read
from scopeline._io.runs import runs_among
from scopeline.bench._results import Sweep
from scopeline.bench._results_file import holds_sweeps, read_sweeps

Run = Profile | Sweep
Warn = Callable[[str], None]

_RESULTS = (".jsonl", ".jsonl.gz")


@dataclass(frozen=True)
class _Job:
    files: list[str]
    profile: Profile
    is_sorted: bool = False  # as checkpoints, which say whose ranks they are

    def recordings(self) -> list[tuple[Process, range]]:
        """When each process recorded. Other tools' traces do not say."""
        return [
            ((process.host, process.pid, process.rank), range(start, start + length + 1))
            for process in self.profile._data.processes()
            for start, length in [(process.unix_start_ns, process.length_ns)]
            if start
        ]

    def families(self) -> set[str]:
        return {process.family for process in self.profile._data.processes()} - {""}

    def ranks(self) -> frozenset[int]:
        return frozenset(one.rank for one in self.profile._data.threads if one.rank is not None)


def members_of(name: str) -> list[str]:
    """What a file, folder or pattern stands for. A folder of profiles among them is one run."""
    if not os.path.isdir(name):
        found = [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]
    elif not (found := _entries(name)):
        raise ValueError(f"{name}: the folder holds no .json or .jsonl file")
    return [file for path in found for file in _results_in(path) or [path]]


def read_runs(members: Sequence[str], warn: Warn) -> list[Run]:
    # A pipe cannot be read twice, so it has to be a trace.
    results = [name for name in members if os.path.isfile(name) and holds_sweeps(name)]
    sweeps = _distinct_sweeps(results, warn)
    jobs, failures = [], []
    for files, is_sorted in _by_launch([name for name in members if name not in results], warn):
        try:
            jobs.append(_read_job(files, is_sorted))
        except UnreadableFile as error:
            failures.append(error)
    if not jobs and not sweeps:
        raise failures[0]
    for failure in failures:
        warn(f"Skipped {failure}")
    jobs = _families_joined(_distinct_jobs(jobs, warn))
    loose = [job for job in jobs if not job.is_sorted]
    jobs = [job for job in jobs if job.is_sorted] + _ranks_joined(loose)
    return [*sweeps, *(job.profile for job in jobs)]


def _entries(folder: str) -> list[str]:
    paths = (os.path.join(folder, entry) for entry in sorted(os.listdir(folder)) if entry[0] != ".")
    return [
        path
        for path in paths
        if is_named_as_a_trace(path) or path.lower().endswith(_RESULTS) or os.path.isdir(path)
    ]


def _results_in(path: str) -> list[str]:
    if not (os.path.isdir(path) and os.access(path, os.R_OK)):
        return []
    return [file for file in _entries(path) if os.path.isfile(file) and holds_sweeps(file)]


def _distinct_sweeps(files: Sequence[str], warn: Warn) -> list[Sweep]:
    sweeps: list[Sweep] = []
    for file in files:
        for sweep in read_sweeps(file):
            if sweep in sweeps:
                warn(_repeat(file))
            else:
                sweeps.append(sweep)
    return sweeps


def _by_launch(members: Sequence[str], warn: Warn) -> Iterator[tuple[list[str], bool]]:
    """A reused folder holds the checkpoints of many runs. Any other member stands alone."""
    checkpoints = checkpoints_among(members)
    known = {checkpoint.path for checkpoint in checkpoints}
    for files, notes in runs_among(checkpoints):
        for note in notes:
            warn(note)
        yield files, True
    yield from (([member], False) for member in members if member not in known)


def _read_job(files: list[str], is_sorted: bool) -> _Job:
    return _Job(files, Profile(read(files, events=False)), is_sorted)


def _joined(jobs: Sequence[_Job]) -> _Job:
    if len(jobs) == 1:
        return jobs[0]
    files = [file for job in jobs for file in job.files]
    return _read_job(files, any(job.is_sorted for job in jobs))


def _distinct_jobs(jobs: Sequence[_Job], warn: Warn) -> list[_Job]:
    """Of a recording's copies and snapshots, the fullest."""
    kept, seen = [], dict[Process, list[range]]()
    for job in sorted(jobs, key=lambda job: (-len(job.recordings()), -job.profile.wall_ns)):
        recordings = job.recordings()
        # By its middle, since each snapshot reads the time of the start a little differently.
        if any(
            (span.start + span.stop) // 2 in other
            for process, span in recordings
            for other in seen.get(process, ())
        ):
            warn(_repeat(job.files[0]))
        else:
            kept.append(job)
            for process, span in recordings:
                seen.setdefault(process, []).append(span)
    return kept


def _families_joined(jobs: Sequence[_Job]) -> list[_Job]:
    """A process and its children, whatever their files have been renamed to."""
    families: dict[str | int, list[_Job]] = {}
    for number, job in enumerate(jobs):
        families.setdefault(min(job.families(), default="") or number, []).append(job)
    return [_joined(family) for family in families.values()]


def _ranks_joined(jobs: list[_Job]) -> list[_Job]:
    ranks = [job.ranks() for job in jobs]
    if len(jobs) < 2 or not all(ranks):
        return jobs
    if len(set[int]().union(*ranks)) == sum(map(len, ranks)):
        return [_joined(jobs)]
    if any(one.isdisjoint(other) for one, other in combinations(set(ranks), 2)):
        raise ValueError(
            f"{min(job.files[0] for job in jobs)} and the files with it are the ranks of several "
            "runs: put each run's files in a subfolder of its own"
        )
    return jobs


def _repeat(file: str) -> str:
    return f"Skipped a run in {file}: another file holds the same one."
