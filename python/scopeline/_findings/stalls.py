"""The few steps that took far longer than the rest, and what held them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from scopeline._findings.code import Loop, Sample, calls_into, time_of
from scopeline._model.records import SlowStep, StepSeries
from scopeline._model.scope_tree import GENERATING

_MOST, _FEWEST_STEPS = 3, 8
_SHORTEST, _ALWAYS_LONG, _LEAST_SHARE = 100e6, 5e9, 0.03


class Stall(NamedTuple):
    step: int
    time: int
    usual: int
    cause: Hashable  # a phase, a task of the loop, or None
    samples: list[Sample]  # of that cause

    @property
    def may_await_ranks(self) -> bool:
        in_collective = any(calls_into(one.stack, "torch/distributed/") for one in self.samples)
        return in_collective or self.cause in ("communication", "forward", "backward", None)


def cause_of(sample: Sample, loop: Loop) -> Hashable:
    phase = sample.scope.phase
    return loop.task_of(sample.stack) if phase in (None, *GENERATING) else phase


def stalls_in(
    series: StepSeries,
    usual_samples: Sequence[Sample],
    samples_in: Callable[[SlowStep], list[Sample]],
    loop: Loop,
) -> Iterator[Stall]:
    if series.steps < _FEWEST_STEPS or not (usual := series.p50_ns):
        return
    # Steps that the program ends itself begin with its warm-up.
    slowest = [one for one in series.slowest if one.first_step > 0]
    common = slowest[_MOST].total_ns if slowest[_MOST:] else usual
    for step in slowest[:_MOST]:
        excess = step.total_ns - usual
        is_costly = excess >= min(_LEAST_SHARE * series.total_ns, _ALWAYS_LONG)
        if step.total_ns < max(3 * usual, 2 * common) or excess < _SHORTEST or not is_costly:
            continue
        by_cause, all_steps = (_by_cause(one, loop) for one in (samples_in(step), usual_samples))
        more = {
            cause: time_of(held) - (time_of(all_steps[cause]) - time_of(held)) / (series.steps - 1)
            for cause, held in by_cause.items()
        }
        cause = max(more, key=more.__getitem__, default=None)
        if more.get(cause, 0) < excess / 3:
            cause = None
        yield Stall(step.first_step, step.total_ns, usual, cause, by_cause[cause] if cause else [])


def _by_cause(samples: Sequence[Sample], loop: Loop) -> dict[Hashable, list[Sample]]:
    found = defaultdict(list)
    for sample in samples:
        found[cause_of(sample, loop)].append(sample)
    return found
