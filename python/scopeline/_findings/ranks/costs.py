"""Words what the ranks' pace costs the job."""

from scopeline._findings.ranks.pace import Pace
from scopeline._model.finding import Finding
from scopeline._native import format_duration

#: For each step that was found automatically. Below it, ranks differ by how they are scheduled.
LEAST_PER_STEP = 2e6


def each(pace: Pace, time: float) -> str:
    return f"{format_duration(time / (pace.steps or 1))}{' a step' * bool(pace.steps)}"


def share(pace: Pace, time: float) -> str:
    return f"{100 * time / pace.whole.time:.0f}% of {'each step' if pace.steps else 'the time'}"


def without(pace: Pace, gain: float, condition: str) -> str:
    if not pace.steps:
        return f" {condition}, the job saves {format_duration(gain)}."
    now, then = (
        format_duration(time / pace.steps) for time in (pace.whole.time, pace.whole.time - gain)
    )
    return f" {condition}, a step takes {then} instead of {now}."


def finding(
    pace: Pace, kind: str, where: str, rank: int | None, cost: float, text: str, remedy: str
) -> Finding:
    """Its cost is for all the steps of the rank that has recorded the fewest."""
    return Finding(
        kind=kind,
        where=where,
        rank=rank,
        step=None,
        cost_ns=round(cost * min(pace.units)),
        percent=100 * cost / pace.whole.time,
        text=text,
        remedy=remedy,
    )
