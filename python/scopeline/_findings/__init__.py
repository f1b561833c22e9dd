"""Says why a job is slow. A rule is a file in rules/ whose find() takes a Job."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from scopeline._findings import rules
from scopeline._findings.job import Job
from scopeline._model.finding import Finding

_RULES = [import_module(f"{rules.__name__}.{one.name}") for one in iter_modules(rules.__path__)]


def findings_of(jobs: Sequence[Job]) -> list[Finding]:
    """Largest first. What several ranks share is listed once, for the one that it costs most."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for job in jobs:
        for finding in (one for rule in _RULES for one in rule.find(job)):
            # Every rank waits for one that stalls, each in a place of its own.
            place = finding.where if finding.step is None else finding.step
            alike[finding.kind, place].append(finding)
    found = [_for_all_ranks(group, jobs) for group in alike.values()]
    return sorted(found, key=lambda one: -(one.cost_ns or 0))


def _for_all_ranks(group: list[Finding], jobs: Sequence[Job]) -> Finding:
    waiting = {
        (job.rank, stall.step) for job in jobs for stall in job.stalls if stall.may_await_ranks
    }
    chosen = max(group, key=lambda one: ((one.rank, one.step) not in waiting, one.cost_ns or 0))
    if len(jobs) == 1 or chosen.rank is None:
        return chosen
    others = len(group) - 1 if chosen.step is None else 0
    more = f", and on {others:,} more" * bool(others)
    text = f"{chosen.text} This is on rank {chosen.rank}{more}."
    return Finding(**chosen.__getstate__() | {"text": text})
