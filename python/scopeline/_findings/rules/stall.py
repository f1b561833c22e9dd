"""A single step took far longer than the others."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._findings.rules import compilation, garbage_collection
from scopeline._findings.stalls import Stall
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import PHASE_WORDS
from scopeline._native import format_duration

_PLANNED = "evaluation", "checkpoint"
_MODEL = "forward", "backward", "optimizer"
_LONGEST_HICCUP = 1e9  # of the machine, which holds up whatever runs
_HAVE_RULES = {"gc": garbage_collection.find, "compile": compilation.find}


def find(job: Job) -> Iterator[Finding]:
    for stall in job.stalls:
        phase = stall.cause if isinstance(stall.cause, str) else ""
        rule = _HAVE_RULES.get(phase)
        above = (scope for sample in stall.samples for scope in sample.scope.ancestry())
        if any(scope.phase in _PLANNED for scope in above) or (rule and any(rule(job))):
            continue
        code, cost = _code_of(stall, job), stall.time - stall.usual
        if phase in _MODEL and not code and cost < min(_LONGEST_HICCUP, 9 * stall.usual):
            continue
        where = ", in ".join(filter(None, [PHASE_WORDS.get(phase), code]))
        text = (
            f"Stall: step {stall.step:,} took {format_duration(stall.time)}, where the usual step "
            f"takes {format_duration(stall.usual)}."
        )
        if where:
            text += f" It was held by {where}."
            remedy = "Look at what that does differently in this step."
        else:
            remedy = "No one cause was seen. Look at this step in the timeline of the HTML report."
        yield job.finding("stall", where or f"step {stall.step}", cost, text, remedy, stall.step)


def _code_of(stall: Stall, job: Job) -> str | None:
    # Where the host waited for the GPU says nothing of what the GPU was doing.
    samples = [one for one in stall.samples if one.stack.state != "device"]
    if stall.cause == "data" and job.worker_batches:
        return None  # it only waited for a worker
    if stall.cause in _MODEL:
        samples = [one for one in samples if job.loop.beyond(one.stack) and not one.stack.entry]
    place = job.loop.place_of(samples, 0.8)
    return place.where if place and place.time > (stall.time - stall.usual) / 3 else None
