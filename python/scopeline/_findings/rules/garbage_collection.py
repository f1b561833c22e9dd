"""Python's garbage collector takes much of each step."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding


def find(job: Job) -> Iterator[Finding]:
    cost = job.exposed(job.phases["gc"])
    if not job.matters(cost):
        return
    samples = [one for one in job.samples_of("gc") if not one.stack.is_import]
    place = job.loop.place_of(samples, 0.8)
    if not job.steps and not (place and job.matters(place.time)):  # imports collect a lot
        return
    where, text = "gc", f"Garbage collection takes {job.share(cost)}."
    if place and place.time > cost / 2:
        where = place.where
        text += f" Most of it begins in {where}."
    remedy = "Call gc.freeze() after start-up, make fewer objects, or call gc.collect() less often."
    yield job.finding("gc", where, cost, text, remedy + job.without(cost))
