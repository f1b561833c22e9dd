"""Says why a job is slow.

A rule is a file in rules/. Its find() takes one rank's Job, or its find_in_team() takes them all.
Those in ranks/rules/ need NumPy, and are loaded only for several ranks.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from scopeline._findings.job import Job
from scopeline._findings.ranks.team import Team
from scopeline._model.finding import Finding

_WORTH_OF_A_THREAT = 30  # percent. A leak also costs the time to fill its pages.


def findings_in(team: Team) -> list[Finding]:
    """Largest first, but after a hang. A straggler comes before what was found on its rank."""
    together, apart = findings_across(team), findings_of(team.jobs)
    # Only the ranks together can tell a slow collective from a wait for one of them.
    if any(one.kind in ("straggler", "communication") for one in together):
        apart = [one for one in apart if one.kind != "communication"]

    def order(finding: Finding) -> tuple[bool, float]:
        explained = apart if finding.kind == "straggler" else []
        alike = (one for one in explained if one.rank == finding.rank or finding.rank is None)
        return finding.kind != "hang", -max(map(_weight, (finding, *alike)))

    return sorted(together + apart, key=order)


def findings_across(team: Team) -> list[Finding]:
    folders = ["rules", *["ranks.rules"] * (len(team.ranks) > 1)]
    rules = (rule for folder in folders for rule in _rules_in(folder, "find_in_team"))
    return sorted((one for rule in rules for one in rule(team)), key=lambda one: one.kind != "hang")


def findings_of(jobs: Sequence[Job]) -> list[Finding]:
    """Largest first. What several ranks share is listed once, for the one that it costs most."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for job in jobs:
        for finding in (one for rule in _rules_in("rules", "find") for one in rule(job)):
            # Every rank waits for one that stalls, each in a place of its own.
            place = finding.where if finding.step is None else finding.step
            alike[finding.kind, place].append(finding)
    stalls = {(job.rank, stall.step): stall for job in jobs for stall in job.stalls}
    waiting = {key for key, stall in stalls.items() if stall.may_await_ranks}
    in_collectives = {key for key, stall in stalls.items() if stall.cause == "communication"}
    found = [
        _for_all_ranks(group, waiting, len(jobs))
        for group in alike.values()
        # The rank that they waited for may have been at planned work, or in the step before.
        if len(group) == len(jobs) or not {(one.rank, one.step) for one in group} <= in_collectives
    ]
    return sorted(found, key=_weight, reverse=True)


def _weight(finding: Finding) -> float:
    return _WORTH_OF_A_THREAT if finding.percent is None else finding.percent


@cache
def _rules_in(folder: str, function: str) -> list[Callable[[Any], Iterable[Finding]]]:
    package = import_module(f"{__name__}.{folder}")
    files = (
        import_module(f"{package.__name__}.{one.name}") for one in iter_modules(package.__path__)
    )
    return [getattr(file, function) for file in files if hasattr(file, function)]


def _for_all_ranks(
    group: list[Finding], waiting: set[tuple[int | None, int]], jobs: int
) -> Finding:
    chosen = max(group, key=lambda one: ((one.rank, one.step) not in waiting, one.cost_ns or 0))
    if jobs == 1 or chosen.rank is None:
        return chosen
    others = len(group) - 1 if chosen.step is None else 0
    more = f", and on {others:,} more" * bool(others)
    text = f"{chosen.text} This is on rank {chosen.rank}{more}."
    return Finding(**chosen.__getstate__() | {"text": text})
