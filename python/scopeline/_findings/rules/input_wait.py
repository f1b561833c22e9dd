"""Steps wait for the DataLoader."""

from collections.abc import Iterator

from scopeline._findings.code import time_of
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import mean_call
from scopeline._native import format_duration


def find(job: Job) -> Iterator[Finding]:
    cost = job.steady("data", job.phases["data"])
    if not job.matters(cost) or (not job.steps and job.samples):  # it may all be start-up
        return
    in_workers = job.worker_batches
    loading = in_workers or job.scopes_of("data")
    samples = [one for one in job.other_samples if one.scope.phase == "batch"]
    if not in_workers:
        samples = job.samples_of("data")
    workers = job.series[0].workers if job.series else None
    if any("_SingleProcess" in scope.name for scope in loading):
        workers = 0

    where, text = "DataLoader", f"Input: {job.share(cost)} waits for the DataLoader."
    if (in_workers or not workers) and (place := job.loop.place_of(samples, 0.5)):
        spent = format_duration(mean_call(loading) * place.time / time_of(samples))
        who = {0: "It spends", None: "It spends", 1: "Its worker spends"}.get(workers)
        where = place.where
        text += f" {who or 'Its workers spend'} {spent} a batch in {where}."
    if workers is None:
        remedy = "Try more workers, or less work for each item."
    elif workers == 0:
        remedy = "Load in workers, with num_workers, or prepare the data once beforehand."
    else:
        remedy = f"Try more than {workers} worker{'s' * (workers > 1)}, or less work for each item."
    yield job.finding("input", where, cost, text, remedy + job.without(cost, "this wait"))
