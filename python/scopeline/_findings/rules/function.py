"""A function outside the model takes much of each step."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from scopeline._findings.avoidable import avoidable_samples, is_in_a_loss
from scopeline._findings.code import Sample, calls_into, spoken, time_of
from scopeline._findings.job import LEAST_SHARE, Job
from scopeline._findings.rules import blocked_loop, layer
from scopeline._model.finding import Finding
from scopeline._native import format_duration

_SHORTEST = 50e6  # a few samples
_LEAST_WITHOUT_MODEL, _LEAST_OF_A_LOSS = 0.15, 0.2
_HAND_OVERS = "queue.py", "threading.py", "concurrent/futures/", "multiprocessing/"


def find(job: Job) -> Iterator[Finding]:
    has_model = any(scope.phase == "forward" for scope in job.main.walk())
    if has_model and not job.steps:  # its start-up cannot be told from its work
        return
    layers = tuple(f"{one.where}." for one in layer.find(job))
    tasks: dict[Hashable, list[Sample]] = defaultdict(list)
    blocking = blocked_loop.functions_in(job)
    for sample in avoidable_samples(job):
        if sample.stack.own and sample.stack.own[-1][:2] in blocking:
            continue
        if not f"{layer.name_of(sample.scope)}.".startswith(layers):
            tasks[job.loop.task_of(sample.stack)].append(sample)
    for task, samples in tasks.items():
        cost = job.steady(task, time_of(samples))
        least = LEAST_SHARE if has_model else _LEAST_WITHOUT_MODEL
        if _may_be_the_loss(samples, job):
            least = _LEAST_OF_A_LOSS
        if cost < _SHORTEST or not job.matters(cost, least):
            continue
        if task and (place := job.loop.place_of(samples, 0.8)):
            where = place.where + _callee(samples, job)
            yield _worded(job, where, cost, samples, has_model)


def _may_be_the_loss(samples: Sequence[Sample], job: Job) -> bool:
    """A module with no parameters, or tensor code in the loop between forward and backward."""

    def is_inline(sample: Sample) -> bool:
        stack = sample.stack
        if not stack.own or job.loop.beyond(stack) or stack.state != "running":
            return False
        line = job.loop.line_of(stack)
        first, last = (job.lines_leading_to(phase, line) for phase in ("forward", "backward"))
        is_tensor_code = not stack.entry or calls_into(stack, "torch/")
        return is_tensor_code and min(first, default=1e9) <= line.line <= max(last, default=0)

    chosen = (one for one in samples if is_in_a_loss(one, job) or is_inline(one))
    return time_of(chosen) > time_of(samples) / 2


def _callee(samples: Sequence[Sample], job: Job) -> str:
    """A line of the loop has no name of its own, but the library function that it calls has."""
    times: Counter[str] = Counter()
    for _, stack, time in samples:
        if stack.entry and not job.loop.beyond(stack) and not job.loop.is_driving(stack):
            times[stack.entry.function] += round(time)
    most = [name for name, time in times.items() if time > time_of(samples) / 2]
    return f" > {most[0]}" if most else ""


def _worded(
    job: Job, where: str, cost: float, samples: Sequence[Sample], has_model: bool
) -> Finding:
    each = format_duration(cost / (job.steps or 1))
    text = f"Function: {spoken(where)} takes {job.share(cost)}, about {each}"
    phase = max(samples, key=lambda one: one.time).scope.phase
    inside = phase in ("forward", "backward", "optimizer")
    text += f", inside {phase}." if inside else ", outside the model." if has_model else "."
    remedy = "Run it less often, or do less in it."
    waiting = [one for one in samples if one.stack.state == "waiting"]
    if time_of(waiting) > time_of(samples) / 2:
        handed = time_of(one for one in waiting if calls_into(one.stack, *_HAND_OVERS))
        elsewhere = _meanwhile(job, cost) if not has_model or handed > cost / 2 else ""
        text += " It mostly waits, rather than runs." + elsewhere
        remedy = "Wait less often, or on another thread."
        if elsewhere:
            remedy = "Make that quicker, or run more of it at once."
    return job.finding("function", where, cost, text, remedy + job.without(cost))


def _meanwhile(job: Job, wait: float) -> str:
    """A thread that only waits for its own next task is not at work."""
    at_work = [
        one
        for one in job.other_samples
        if one.stack.own
        and (one.stack.state == "running" or not calls_into(one.stack, *_HAND_OVERS))
    ]
    running = [one for one in at_work if one.stack.state == "running"]
    place = job.loop.place_of(
        running if time_of(running) >= wait / 2 else at_work * bool(job.steps), 0.5
    )
    if place is None or place.time < wait / 2:
        return ""
    return f" Other threads or workers spend {format_duration(place.time)} in {place.where}."
