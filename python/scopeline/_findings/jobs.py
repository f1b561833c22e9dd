"""Sorts a profile's threads into a job for each rank."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from scopeline._findings.job import Job
from scopeline._model.records import Device, Entry, SlowStep, StepSeries
from scopeline._model.samples import AFTER, parse_stack
from scopeline._model.scope_tree import TRACED_STEPS, Scope, scope_tree
from scopeline._native import ProfileData

_PERIODS = 64
_ON_GPU = "forward", "backward", "optimizer", "evaluation"


Series = Mapping[int | None, Sequence[StepSeries]]


def series_by_rank(data: ProfileData) -> Series:
    series: dict[int | None, list[StepSeries]] = {}
    for one in data.step_series(_PERIODS):
        if one.steps:
            series.setdefault(one.rank, []).append(one)
    return series


def jobs_of(
    data: ProfileData, series: Series | None = None, ranks: Sequence[int] | None = None
) -> list[Job]:
    """Beside ranks that have steps, a process that has none is only their launcher."""
    series = series_by_rank(data) if series is None else series
    reader = _Reader(data, ranks)
    chosen: Sequence[int | None] = ranks or [*series] or [*reader.threads_by_rank]
    jobs = [reader.job(rank, series.get(rank, ())) for rank in chosen]
    return [job for job in jobs if job.time > 0]


class _Reader:
    def __init__(self, data: ProfileData, ranks: Sequence[int] | None) -> None:
        self.data, self.threads = data, data.threads
        self.resources = data.resources()
        self.names, self.parents, self.waits = data.names(), data.parents(), data.waiting_paths()
        self.entries: dict[int, list[Entry]] = defaultdict(list)
        for entry in data.entries(ranks):
            self.entries[entry.thread].append(entry)
        self.threads_by_rank: dict[int | None, list[int]] = defaultdict(list)
        self.streams_by_rank: dict[int | None, list[int]] = defaultdict(list)
        for number, thread in enumerate(self.threads):
            by_rank = self.threads_by_rank if thread.device == "cpu" else self.streams_by_rank
            by_rank[thread.rank].append(number)

    @cached_property
    def walls(self) -> dict[int | None, int]:
        return {one.rank: one.wall_ns for one in self.data.ranks()}

    @cached_property
    def devices(self) -> list[Device]:
        return self.data.devices()

    @cached_property
    def is_imported(self) -> bool:
        return not self.data.processes()

    def job(self, rank: int | None, series: Sequence[StepSeries]) -> Job:
        own = self.main_threads(rank)
        main = self.tree(own)
        if traced := [one for one in main.walk() if one.name.startswith(TRACED_STEPS)]:
            main.children = [child for step in traced for child in step.children]
        main.time = sum(one.total_ns for one in series) or self.walls.get(rank, self.data.wall_ns)
        others = self.tree([one for one in self.threads_by_rank[rank] if one not in own])
        job = Job(rank, series, main, others, scopes_during=partial(self.scopes_during, rank))
        job.kernels, job.is_imported = self.tree(self.streams_by_rank[rank]), self.is_imported
        if self.streams_by_rank[rank]:
            job.devices = [one for one in self.devices if one.rank == rank]
        job.gpu_idle = self.gpu_idle(job)
        job.resources = [one for one in self.resources if one.rank == rank]
        return job

    def main_threads(self, rank: int | None) -> list[int]:
        numbers = self.threads_by_rank[rank]
        if stepping := [one for one in numbers if self.threads[one].is_stepping]:
            return stepping
        marks = *TRACED_STEPS, "enumerate(DataLoader)"
        if traced := [
            number
            for number in numbers
            if any(self.names[entry.path].startswith(marks) for entry in self.entries[number])
        ]:
            return traced
        return [max(numbers, key=self.claim_to_be_main)] if numbers else []

    def claim_to_be_main(self, number: int) -> tuple[bool, bool, bool]:
        figures = (figure for entry in self.entries[number] for figure in entry.figures)
        runs_own_code = any(group == AFTER and parse_stack(name).own for group, name, _ in figures)
        thread = self.threads[number]
        return runs_own_code, not thread.process, thread.name == "MainThread"

    def tree(self, threads: list[int]) -> Scope:
        entries = (entry for number in threads for entry in self.entries[number])
        has_rank = threads and self.threads[threads[0]].rank is not None
        return scope_tree(entries, self.names, self.parents, self.waits if has_rank else ())

    def gpu_idle(self, job: Job) -> float | None:
        if job.devices:
            return job.time - max(job.on_scale_of_steps(one, one.busy_ns) for one in job.devices)
        outermost = (scope for phase in _ON_GPU for scope in job.scopes_of(phase))
        times = [scope.gpu for scope in outermost if scope.gpu is not None]
        return max(job.time - sum(times), 0) if times else None

    def scopes_during(self, rank: int | None, step: SlowStep) -> Scope | None:
        try:
            cut = self.data.between(step.start_ns, step.start_ns + step.total_ns)
        except ValueError:  # its events are gone, or were not read
            return None
        during = _Reader(cut, None if rank is None else [rank])
        return during.tree(during.main_threads(rank))
