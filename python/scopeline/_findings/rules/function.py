"""A function outside the model takes much of each step."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from scopeline._findings.code import Sample, calls_into, time_of
from scopeline._findings.job import LEAST_SHARE, Job
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import GENERATING
from scopeline._native import format_duration

# A loss is the model's own work, and a collective waits for another rank.
_NOT_THE_LOOPS = "torch/nn/", "torch/amp/", "torch/distributed/"
_SHORTEST = 50e6  # a few samples
_LEAST_WITHOUT_MODEL = 0.15


def find(job: Job) -> Iterator[Finding]:
    has_model = any(scope.phase == "forward" for scope in job.main.walk())
    if has_model and not job.steps:  # its start-up cannot be told from its work
        return
    tasks: dict[Hashable, list[Sample]] = defaultdict(list)
    for sample in job.samples:
        if _is_avoidable(sample, job):
            tasks[job.loop.task_of(sample.stack)].append(sample)
    for task, samples in tasks.items():
        cost = job.steady(task, time_of(samples))
        if cost < _SHORTEST or not job.matters(
            cost, LEAST_SHARE if has_model else _LEAST_WITHOUT_MODEL
        ):
            continue
        if task and (place := job.loop.place_of(samples, 0.8)):
            each = format_duration(cost / (job.steps or 1))
            text = f"Function: {place.where} takes {job.share(cost)}, about {each}"
            text += ", outside the model." if has_model else "."
            waiting = [one for one in samples if one.stack.state == "waiting"]
            if time_of(waiting) > time_of(samples) / 2:
                text += " It mostly waits, rather than runs." + _meanwhile(job, cost, has_model)
                remedy = "Wait less often, or on another thread."
            else:
                remedy = "Call it less often, or do less in it."
            yield job.finding("function", place.where, cost, text, remedy + job.without(cost))


def _is_avoidable(sample: Sample, job: Job) -> bool:
    phase, stack = sample.scope.phase, sample.stack
    if stack.is_import or stack.state in ("device", "gil") or calls_into(stack, *_NOT_THE_LOOPS):
        return False
    frames = filter(None, (*stack.own, stack.entry))
    if any(frame.function.endswith((".forward", "Tensor.backward")) for frame in frames):
        return False  # the model's, though no scope says so
    return phase is None or (phase in GENERATING and bool(job.loop.beyond(stack)))


def _meanwhile(job: Job, wait: float, has_model: bool) -> str:
    running = [one for one in job.running_elsewhere if one.stack.own]
    place = None if has_model else job.loop.place_of(running, 0.5)
    if place is None or place.time < wait / 2:
        return ""
    return f" Other threads or workers spend {format_duration(place.time)} in {place.where}."
