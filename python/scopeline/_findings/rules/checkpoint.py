"""Saving checkpoints takes much of the job's time."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._native import format_duration


def find(job: Job) -> Iterator[Finding]:
    cost = job.exposed(job.phases["checkpoint"])
    if not job.steps or not job.matters(cost):
        return
    saves = job.scopes_of("checkpoint")
    each = sum(one.whole_time for one in saves) / (sum(one.calls for one in saves) or 1)
    samples = [one for one in job.samples if one.scope.phase == "checkpoint"]
    place = job.loop.place_of(samples, 0.8)
    text = f"Checkpoints: saving takes {job.share(cost)} on average, "
    text += f"and {format_duration(each)} each time."
    if place:
        text += f" It happens in {place.where}."
    remedy = "Save less often, or in the background with torch.distributed.checkpoint.async_save."
    where = place.where if place else "checkpoint"
    yield job.finding("checkpoint", where, cost, text, remedy + job.without(cost))
