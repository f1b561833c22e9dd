"""What the rules know of one rank: its steps, its main thread's scopes, and its samples."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scopeline._findings.code import Loop, Sample, time_of
from scopeline._findings.stalls import Stall, stalls_in
from scopeline._model.finding import Finding
from scopeline._model.records import Device, Resources, SlowStep, StepSeries
from scopeline._model.samples import AFTER, GROUPS, STEPS, Frame, Stack, parse_stack
from scopeline._model.scope_tree import GENERATING, Scope
from scopeline._native import format_duration

#: Of the time in steps. A healthy job has small costs of every kind.
LEAST_SHARE = 0.07


@dataclass
class Job:
    rank: int | None
    series: Sequence[StepSeries]  # several, if runs were merged
    main: Scope  # its time is that in steps, or else the wall's
    others: Scope = field(default_factory=Scope)  # the other threads and the workers
    gpu_idle: float | None = None  # None unless it runs on a GPU
    scopes_during: Callable[[SlowStep], Scope | None] = lambda step: None
    kernels: Scope = field(default_factory=Scope)  # if they were timed
    devices: Sequence[Device] = ()  # likewise
    is_imported: bool = False
    resources: Sequence[Resources] = ()  # of its processes

    @property
    def time(self) -> float:
        return self.main.time

    @property
    def steps(self) -> int:
        return sum(one.steps for one in self.series)

    @cached_property
    def phases(self) -> Counter[str | None]:
        return self.main.phase_times()

    @property
    def time_after_steps(self) -> float:
        return sum(sum(one.figures.get(AFTER, {}).values()) for one in self.main.walk())

    def scopes_of(self, phase: str) -> list[Scope]:
        return [one for one in self.main.walk() if one.phase == phase and one.begins_phase]

    @cached_property
    def parameters(self) -> dict[str, float]:
        """By a module's chain of calls."""
        found = (scope.figures.get("_parameters", Counter()) for scope in self.main.walk())
        return {name: count for figures in found for name, count in figures.items()}

    def samples_of(self, phase: str) -> list[Sample]:
        return [one for one in self.samples if one.scope.phase == phase]

    @cached_property
    def worker_batches(self) -> list[Scope]:
        return [one for one in self.others.walk() if one.phase == "batch" and one.begins_phase]

    @property
    def running_elsewhere(self) -> list[Sample]:
        return [one for one in self.other_samples if one.stack.state == "running"]

    @cached_property
    def samples(self) -> list[Sample]:
        """Each scope's are scaled to its exact self time."""
        found = []
        for scope in self.main.walk():
            own = list(_samples_at(scope, STEPS if self.steps else AFTER))
            scale = scope.self_time / (time_of(own) or 1) if self.steps else 1
            found += [one._replace(time=one.time * scale) for one in own]
        return found

    @cached_property
    def other_samples(self) -> list[Sample]:
        return [one for scope in self.others.walk() for one in _samples_at(scope, *GROUPS[1:])]

    @cached_property
    def loop(self) -> Loop:
        frames = [
            frame
            for scope in self.main.walk()
            if scope.phase
            not in (None, "gc", "checkpoint", "compile", "communication", *GENERATING)
            for sample in _samples_at(scope, *GROUPS)
            for frame in _leading_to_phase(sample.stack)
        ]
        if frames:
            return Loop(frames)
        # With no phases, they are the functions that nearly all of the time passes through.
        callers: Counter[tuple[str, str]] = Counter()
        counted = [one for one in self.samples if not one.stack.is_import]
        for _, stack, time in counted:
            for function in {frame[:2] for frame in stack.own[:-1]}:
                callers[function] += time  # type: ignore[assignment]
        whole = time_of(counted)
        return Loop(
            frame._replace(line=0)
            for sample in counted
            for frame in sample.stack.own
            if callers[frame[:2]] >= 0.8 * whole or frame.function == "<module>"
        )

    def lines_leading_to(self, phase: str, function: Frame) -> set[int]:
        return self._lines_by_phase[phase, function[:2]]

    @cached_property
    def _lines_by_phase(self) -> dict[Hashable, set[int]]:
        lines: dict[Hashable, set[int]] = defaultdict(set)
        for sample in self.samples:
            for frame in _leading_to_phase(sample.stack):
                lines[sample.scope.phase, frame[:2]].add(frame.line)
        return lines

    @cached_property
    def stalls(self) -> list[Stall]:
        def samples_in(step: SlowStep) -> list[Sample]:
            group = f"_step {step.first_step}"
            if found := [one for scope in self.main.walk() for one in _samples_at(scope, group)]:
                return found
            return _as_samples(self.scopes_during(step))

        usual = self.samples or _as_samples(self.main)
        return [
            one for each in self.series for one in stalls_in(each, usual, samples_in, self.loop)
        ]

    def steady(self, cause: Hashable, time: float) -> float:
        """What a host's time cost, less the stalls, which are findings of their own."""
        time -= sum(one.time - one.usual for one in self.stalls if one.cause == cause)
        return self.exposed(time)

    def exposed(self, time: float) -> float:
        """The host's time costs nothing while the GPU has work."""
        return time if self.gpu_idle is None else min(time, self.gpu_idle)

    def on_scale_of_steps(self, device: Device, time: float) -> float:
        """A recording's figures for a device cover only its latest kernels."""
        if self.is_imported:
            return min(time, self.time)
        by_time = self.time / (device.busy_ns + device.idle_ns or 1)
        # The GPU may have worked for only a part of the run.
        work = sum(one.time for one in self.kernels.children)
        return time * min(by_time, work / (sum(one.summed_ns for one in self.devices) or 1))

    def matters(self, cost: float, share: float = LEAST_SHARE) -> bool:
        return cost > 0 and cost >= share * self.time

    def share(self, cost: float) -> str:
        return f"{100 * cost / self.time:.0f}% of {'each step' if self.steps else 'the run'}"

    def without(self, cost: float, what: str = "it") -> str:
        if not self.steps:
            return ""
        return f" Without {what} a step takes {format_duration((self.time - cost) / self.steps)}."

    def finding(
        self,
        kind: str,
        where: str,
        cost: float | None,
        text: str,
        remedy: str,
        step: int | None = None,
    ) -> Finding:
        return Finding(
            kind=kind,
            where=where,
            rank=self.rank,
            step=step,
            cost_ns=cost and round(cost),
            percent=cost and 100 * cost / self.time,
            text=text,
            remedy=remedy,
        )


def _samples_at(scope: Scope, *groups: str) -> Iterator[Sample]:
    for group in groups:
        for name, time in scope.figures.get(group, {}).items():
            yield Sample(scope, parse_stack(name), time)


def _as_samples(root: Scope | None) -> list[Sample]:
    """For a profile that has none. They name only phases."""
    nowhere = parse_stack("")
    return [Sample(one, nowhere, one.self_time) for one in root.walk()] if root else []


def _leading_to_phase(stack: Stack) -> Sequence[Frame]:
    """Leaves out the user's frames inside the phase, such as a model's or a data set's."""
    inside = "forward", "__getitem__", "__getitems__", "__iter__", "backward"
    names = (frame.function.rpartition(".")[2] for frame in stack.own)
    named = (at for at, name in enumerate(names) if name in inside)
    return stack.own[: min([*named, *stack.called, len(stack.own)])]
