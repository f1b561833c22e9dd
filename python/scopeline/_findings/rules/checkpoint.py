"""Saving checkpoints takes much of the job's time."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import mean_call
from scopeline._native import format_duration


def find(job: Job) -> Iterator[Finding]:
    cost = job.exposed(job.phases["checkpoint"])
    if not job.steps or not job.matters(cost):
        return
    each = mean_call(job.scopes_of("checkpoint"))
    place = job.loop.place_of(job.samples_of("checkpoint"), 0.8)
    text = f"Checkpoints: saving takes {job.share(cost)} on average, "
    text += f"and {format_duration(each)} each time."
    if place:
        text += f" It happens in {place.where}."
    remedy = "Save less often, or in the background with torch.distributed.checkpoint.async_save."
    where = place.where if place else "checkpoint"
    yield job.finding("checkpoint", where, cost, text, remedy + job.without(cost))
