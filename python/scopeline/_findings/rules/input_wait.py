"""Steps wait for the DataLoader."""

from collections.abc import Iterator
from typing import NamedTuple

from scopeline._findings.code import time_of
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import mean_call
from scopeline._native import format_duration

_SAMPLERS = "Sampler.__iter__", "sampler.__iter__"


class _Cause(NamedTuple):
    where: str
    text: str
    remedy: str


def find(job: Job) -> Iterator[Finding]:
    cost = job.steady("data", job.phases["data"])
    if not job.matters(cost) or (not job.steps and job.samples):  # it may all be start-up
        return
    workers = job.series[0].workers if job.series else None
    if any("_SingleProcess" in scope.name for scope in job.scopes_of("data")):
        workers = 0
    cause = _beside_workers(job, workers) or _new_workers(job) or _loading(job, workers)
    text = f"Input: {job.share(cost)} waits for the DataLoader.{cause.text}"
    yield job.finding(
        "input", cause.where, cost, text, cause.remedy + job.without(cost, "this wait")
    )


def _beside_workers(job: Job, workers: int | None) -> _Cause | None:
    """The main process runs a sampler itself, however many workers there are."""
    own = [one for one in job.samples_of("data") if job.loop.beyond(one.stack)]
    if not workers:
        own = [one for one in own if job.loop.beyond(one.stack)[0].function.endswith(_SAMPLERS)]
    place = job.loop.place_of(own, 0.5)
    if place is None or time_of(own) < job.phases["data"] / 2:
        return None
    spent = format_duration(place.time / (job.steps or 1))
    text = f" The main process spends {spent} a step in {place.where}."
    return _Cause(place.where, text, "Make that quicker: it does not run in workers.")


def _new_workers(job: Job) -> _Cause | None:
    scopes = [one for one in job.main.walk() if one.phase == "data"]
    starts, firsts = (
        [one for one in scopes if one.name == name] for name in ("(start workers)", "(first batch)")
    )
    time, whole = (
        sum(getattr(one, key) for one in starts + firsts) for key in ("time", "whole_time")
    )
    epochs = sum(one.calls for one in firsts)
    # Even a worker that was kept has to load an epoch's first batch.
    if (
        not whole
        or time * (1 - epochs * mean_call(job.worker_batches) / whole) < job.phases["data"] / 2
    ):
        return None
    each = format_duration(whole / max(epochs, 1))
    text = f" Most of it is at the start of each epoch, where its workers take {each} to start."
    starting = [one for one in job.other_samples if one.scope.phase is None and one.stack.called]
    place = job.loop.place_of(starting, 0.5)
    if place is None or place.time < time / 4:
        return _Cause("DataLoader", text, "Keep them, with persistent_workers=True.")
    text += f" They spend that in {place.where}."
    return _Cause(place.where, text, "Keep them, with persistent_workers=True.")


def _loading(job: Job, workers: int | None) -> _Cause:
    in_workers = job.worker_batches
    samples = [one for one in job.other_samples if one.scope.phase == "batch"]
    if not in_workers:
        samples = job.samples_of("data")
    where, text = "DataLoader", ""
    if (in_workers or not workers) and (place := job.loop.place_of(samples, 0.5)):
        # The waits outnumber the batches: an epoch's start and its end are waits too.
        whole = mean_call(in_workers) or job.phases["data"] / (job.steps or 1)
        each = " a batch" if in_workers else " a step" * bool(job.steps)
        spent = format_duration(whole * place.time / time_of(samples)) + each
        who = {0: "It spends", None: "It spends", 1: "Its worker spends"}.get(workers)
        where, text = (
            place.where,
            f" {who or 'Its workers spend'} {spent} in {place.where}.",
        )
    if workers is None:
        remedy = "Try more workers, or less work for each item."
    elif workers == 0:
        remedy = "Load in workers, with num_workers, or prepare the data once beforehand."
    else:
        remedy = f"Try more than {workers} worker{'s' * (workers > 1)}, or less work for each item."
    return _Cause(where, text, remedy)
