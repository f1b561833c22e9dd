"""Collectives are slow in themselves: even the last rank to arrive spends long in them."""

from collections import Counter
from collections.abc import Iterator

from scopeline._findings.ranks import costs
from scopeline._findings.ranks.balance import transfer_time
from scopeline._findings.ranks.team import Team
from scopeline._model.finding import Finding

_LEAST_SHARE = 0.25
_REMEDY = (
    "Send less, or less often: accumulate gradients under no_sync(), or compress them. Check which "
    "network the backend uses."
)


def find_in_team(team: Team) -> Iterator[Finding]:
    # Those that are here may all wait for one that is not, and a pipeline waits by design.
    if not (pace := team.pace) or team.absent_ranks or team.is_pipeline:
        return
    cost = transfer_time(pace) or 0
    if cost < max(_LEAST_SHARE * pace.whole.time, costs.LEAST_PER_STEP * pace.steps, 1):
        return
    names = team.data.names()
    by_rank = [Counter[str]() for _ in team.ranks]
    for times, rank in zip(by_rank, team.ranks, strict=True):
        for scope in rank.waits:
            times[names[scope.path]] += scope.finished_ns - scope.max_ns * (scope.calls > 1)
    where = max(by_rank[0], key=lambda name: min(one[name] for one in by_rank), default="ranks")
    text = (
        f"Communication: even the last rank to arrive spends {costs.each(pace, cost)} in "
        f"collectives, which is {costs.share(pace, cost)}. The longest is {where}."
    )
    remedy = _REMEDY + costs.without(pace, cost, "If they took no time")
    yield costs.finding(pace, "communication", where, None, cost, text, remedy)
