"""The other ranks wait for one: always the same, or now this one and now that."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from scopeline._findings.code import calls_into, time_of
from scopeline._findings.job import Job
from scopeline._findings.ranks import costs
from scopeline._findings.ranks.balance import Straggling, moving_lateness
from scopeline._findings.ranks.pace import Pace
from scopeline._findings.ranks.places import Place, place_of_excess, place_of_unevenness
from scopeline._findings.ranks.team import Team
from scopeline._findings.ranks.wording import ranks_named
from scopeline._model.finding import Finding

_PEERS, _LEAST_SHARE_WHEN_MOVING = 5, 0.2
_LIBRARIES_OF_RANKS = "torch/distributed/", "torch/futures/", "mpi4py/", "horovod/"
_MOVING_REMEDIES = {
    "gc": "Collect on all ranks at once: call gc.disable(), and gc.collect() every so many steps.",
    "data": "Give the DataLoader more workers, or a larger prefetch_factor.",
    "forward": "Even out the batches: pack sequences, or group those of one length.",
}
_MOVING_REMEDIES["backward"] = _MOVING_REMEDIES["forward"]


def find_in_team(team: Team) -> Iterator[Finding]:
    if found := steady_straggler(team):
        yield found[0]
    elif (pace := team.pace) and not team.straggling and not team.is_pipeline and not team.hang:
        yield from _moving(team, pace)


def steady_straggler(team: Team) -> tuple[Finding, list[int], Place] | None:
    """With all the ranks that it names. In a hang, one that was slow would take the blame."""
    pace, found = team.pace, team.straggling
    if not pace or not found or team.hang:
        return None
    row, ranks = found.rows[0], [pace.ranks[row] for row in found.rows]
    if team.is_automatic and found.gain < costs.LEAST_PER_STEP * max(pace.steps, 10):
        return None
    # If it waits too, that may be for a rank whose file is missing.
    if team.absent_ranks and pace.whole.waits[row].sum() > found.excess / 2:
        return None
    slow = team.job_of(ranks[0])
    peers = [
        (job, pace.units[pace.ranks.index(job.rank)])
        for job in team.jobs
        if job.rank in pace.ranks and job.rank not in ranks
    ][:_PEERS]
    place, lacks_core = Place(), False
    if slow and peers:
        place = place_of_excess((slow, pace.units[row]), peers, found.excess)
        others = median(_time_without_core(job) / units for job, units in peers)
        lacks_core = _time_without_core(slow) / pace.units[row] - others > found.excess / 2
        if _untimed_waiting(slow) / pace.units[row] > found.excess / 2:
            return None
        if lacks_core and _shares_cores(team, slow):
            return None
    return _worded(team, pace, found, place, lacks_core), ranks, place


def _untimed_waiting(job: Job) -> float:
    """It passes for work."""
    asleep = (one for one in job.samples if one.stack.state == "waiting" and not one.scope.phase)
    return time_of(one for one in asleep if calls_into(one.stack, *_LIBRARIES_OF_RANKS))


def _time_without_core(job: Job) -> float:
    return job.main.figures["_cpu"]["run_delay_ns"]


def _shares_cores(team: Team, job: Job) -> bool:
    """Whether the job's own ranks take turns on that host, so that any of them may come last."""
    hosts = {rank.rank: rank.host for rank in team.ranks}
    here = sum(host == hosts.get(job.rank or 0) for host in hosts.values())
    cpu = job.main.figures["_cpu"]
    return here > 1 and here * max(cpu["busy_threads"], 1) >= cpu["cores"]


def _worded(team: Team, pace: Pace, found: Straggling, place: Place, lacks_core: bool) -> Finding:
    rank, *more = (pace.ranks[row] for row in found.rows)
    text = f"The straggler is rank {rank}{', a slow pipeline stage' * team.is_pipeline}."
    text += f" The others wait for it for {costs.share(pace, found.gain)}"
    if found.last_in is not None and pace.steps > 1 and not team.is_pipeline and not more:
        share = "every step" if found.last_in == 1 else f"{found.last_in:.0%} of the steps"
        text += f", and it is the last to arrive in {share}"
    text += f". It works {costs.each(pace, found.excess)} more than they do"
    if lacks_core:
        text, place = f"{text}, most of that ready to run and without a core.", Place()
        remedy = "See what else runs on its host, and how its threads are pinned."
    elif place.name:
        text, remedy = f"{text}, {place}.", "Make that quicker, or share it among the ranks."
    else:
        text += "." if team.jobs and team.jobs[0].is_imported else ", in no one place."
        remedy = "Compare its batches with theirs, and check its host and its device."
    if more:
        text += f" So it is with {ranks_named(more)}."
    if team.is_pipeline and place.phase in ("forward", "backward"):
        remedy = "Move layers from that stage to the others, or make its work quicker."
    remedy += costs.without(pace, found.gain, "At the others' pace")
    where = place.name or f"rank {rank}"
    return costs.finding(pace, "straggler", where, rank, found.gain, text, remedy)


def _moving(team: Team, pace: Pace) -> Iterator[Finding]:
    cost, jobs = moving_lateness(pace), [job for job in team.jobs if job.steps]
    least = max(_LEAST_SHARE_WHEN_MOVING * pace.whole.time, costs.LEAST_PER_STEP * pace.steps)
    if pace.single is None or cost < least or team.absent_ranks or not jobs:
        return
    # Ranks that take turns on too few cores are the rule `starved`'s.
    if median(_time_without_core(job) / job.steps for job in jobs) > cost / pace.steps / 4:
        return
    work = pace.single.work
    uneven = float((work.mean(axis=1) - np.percentile(work, 10, axis=1)).mean())
    place = place_of_unevenness(jobs, max(uneven, cost / pace.steps / len(pace.ranks)))
    text = (
        f"Stragglers: ranks wait for each other for {costs.share(pace, cost)}, and the last to "
        "arrive is not always the same. No one rank is to blame."
    )
    text += f" The time varies {place}." * bool(str(place))
    remedy = _MOVING_REMEDIES.get(place.phase or "", "Give every rank the same work in each step.")
    remedy += costs.without(pace, cost, "With no rank late")
    where = place.name or place.phase or "ranks"
    yield costs.finding(pace, "straggler", where, None, cost, text, remedy)
