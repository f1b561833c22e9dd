"""Where a rank spends the time that others do not."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import median
from typing import NamedTuple

from scopeline._findings.code import Sample, spoken
from scopeline._findings.job import Job
from scopeline._model.scope_tree import PHASE_WORDS, Scope

_MOST = 0.55  # of the difference, for a place to be named

Share = tuple[Job, float]  # with how many times the compared steps it has recorded


class Place(NamedTuple):
    path: str | None = None  # None outside every scope, or if no one place has most of it
    phase: str | None = None
    function: str | None = None
    is_outside: bool = False

    @property
    def name(self) -> str:
        return (
            ": ".join(filter(None, [self.path, self.function])) or "(untracked)" * self.is_outside
        )

    def __str__(self) -> str:
        scope = (
            "outside every scope" if self.is_outside else self.path and f"in the scope {self.path}"
        )
        phase = PHASE_WORDS.get(self.phase or "")
        if self.path == f"({self.phase})" and phase:
            scope = None
        parts = phase and f"in {phase}", scope, self.function and f"in {spoken(self.function)}"
        return ", ".join(filter(None, parts))


def place_of_excess(slow: Share, peers: Sequence[Share], excess: float) -> Place:
    """Kernels explain it if they can: the host's time is then only that of waiting for them."""
    trees: list[Callable[[Job], Scope]] = [lambda job: job.kernels, lambda job: job.main]
    for tree_of in trees:
        scopes = {scope.path: scope for scope in tree_of(slow[0]).walk() if scope.parent}
        more = _beyond(slow, peers, lambda job: _work_by_path(tree_of(job), job))  # noqa: B023
        if paths := [path for path in scopes if more[path] >= _MOST * excess]:
            scope = scopes[max(paths, key=lambda path: len(scopes[path].ancestry()))]
            return Place(scope.path, scope.phase, _function(scope, slow, peers, excess))
    job = slow[0]
    in_scopes = sum(more[scope.path] for scope in job.main.children)
    if job.is_imported or excess - in_scopes < _MOST * excess:
        return Place(function=_function_anywhere(slow, peers, excess))
    return Place(function=_function(job.main, slow, peers, excess), is_outside=True)


def _beyond(
    slow: Share, peers: Sequence[Share], times_of: Callable[[Job], Counter[Hashable]]
) -> Counter[Hashable]:
    own, *others = ((times_of(job), units) for job, units in (slow, *peers))
    return Counter(
        {
            key: time / own[1] - median(times[key] / units for times, units in others)
            for key, time in own[0].items()
        }
    )


def _work_by_path(root: Scope, job: Job) -> Counter[Hashable]:
    on_gpu = job.gpu_idle is not None and not job.is_imported and root is not job.kernels
    return _less_waits(root, lambda scope: (scope.gpu or 0) if on_gpu else scope.time)


def _less_waits(root: Scope, time_of: Callable[[Scope], float]) -> Counter[Hashable]:
    times: Counter[Hashable] = Counter()
    for scope in root.walk():
        if scope.phase != "communication":
            times[scope.path] += round(time_of(scope))
        elif scope.begins_phase:
            times.subtract({outer.path: round(time_of(scope)) for outer in scope.ancestry()[:-1]})
    return times


def _function(scope: Scope, slow: Share, peers: Sequence[Share], excess: float) -> str | None:
    path, job = scope.path, slow[0]

    def samples_of(one: Job) -> list[Sample]:
        here = (sample for sample in one.samples if sample.scope.path == path)
        return [sample for sample in here if sample.stack.own and sample.stack.state != "device"]

    def by_line(one: Job) -> Counter[Hashable]:
        times: Counter[Hashable] = Counter()
        for sample in samples_of(one):
            times[one.loop.task_of(sample.stack)] += round(sample.time)
        return times

    for task, time in _beyond(slow, peers, by_line).most_common(1):
        samples = [one for one in samples_of(job) if job.loop.task_of(one.stack) == task]
        # Inside a phase, the loop's own line only says that it began the phase.
        samples = [one for one in samples if not scope.phase or job.loop.beyond(one.stack)]
        if time >= _MOST * excess / 2 and (place := job.loop.place_of(samples, 0.8)):
            return place.where
    return None


def _function_anywhere(slow: Share, peers: Sequence[Share], excess: float) -> str | None:
    """As in a layer that runs again in the backward pass."""

    def called(job: Job) -> list[Sample]:
        working = (one for one in job.samples if one.scope.phase != "communication")
        return [
            one for one in working if job.loop.beyond(one.stack) and one.stack.state != "device"
        ]

    def by_function(job: Job) -> Counter[Hashable]:
        times: Counter[Hashable] = Counter()
        for sample in called(job):
            times[sample.stack.own[-1][:2]] += round(sample.time)
        return times

    for function, time in _beyond(slow, peers, by_function).most_common(1):
        samples = [one for one in called(slow[0]) if one.stack.own[-1][:2] == function]
        if time >= _MOST * excess and (place := slow[0].loop.place_of(samples, 0.4)):
            return place.where
    return None


def place_of_unevenness(jobs: Sequence[Job], uneven: float) -> Place:
    """`uneven` is the time by which a rank's work in a step exceeds that in its quicker steps."""
    times: Counter[Hashable] = Counter()
    scopes = {scope.path: scope for job in jobs for scope in job.main.walk() if scope.parent}
    collecting = sum(job.phases["gc"] / job.steps for job in jobs) / len(jobs)
    if collecting >= _MOST * uneven:
        return Place(phase="gc")
    for job in jobs:
        # Calls during warm-up are in the count, but not in the time.
        counted = job.steps / (job.steps + job.series[0].warm_up_steps)
        own = _less_waits(job.main, lambda one: max(one.time - counted * one.quick_time, 0))  # noqa: B023
        times.update({path: time // (job.steps * len(jobs)) for path, time in own.items()})
    if paths := [path for path in scopes if times[path] >= _MOST * uneven]:
        scope = scopes[max(paths, key=lambda path: len(scopes[path].ancestry()))]
        return Place(scope.path, scope.phase, _function_in(scope.path, jobs, uneven))
    in_scopes = sum(times[path] for path, scope in scopes.items() if len(scope.ancestry()) == 1)
    if jobs[0].is_imported or in_scopes > (1 - _MOST) * uneven:
        return Place()
    return Place(function=_function_in("", jobs, uneven), is_outside=True)


def _function_in(path: str, jobs: Sequence[Job], uneven: float) -> str | None:
    """One that takes about as long as the time that varies, and so is not the usual work."""
    samples = [one for job in jobs for one in job.samples if one.scope.path == path]
    own = [one for one in samples if not one.scope.phase or jobs[0].loop.beyond(one.stack)]
    place = jobs[0].loop.place_of(own, 0.8)
    each = place.time / sum(job.steps for job in jobs) if place else 0
    return place.where if place and _MOST * uneven <= each <= 2 * uneven else None
