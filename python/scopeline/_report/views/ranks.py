"""How the ranks of a job differ, and which one the others wait for."""

from types import SimpleNamespace
from typing import Any

from scopeline._findings import findings_across
from scopeline._findings.ranks.team import Team
from scopeline._model.records import SlowStep
from scopeline._model.table import Table, fields_of, table_of
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import duration, label, path, text
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of
from scopeline._report.views.steps import slowest_steps

_KEYS = (
    "kind path device ranks min_ns median_ns max_ns min_rank max_rank rank host steps wall_ns "
    "tracked_ns waiting_ns clock_uncertainty_ns straggler finding"
)
_RANK_COLUMNS = [
    Column("rank", lambda row: f"{row.rank} on {row.host}" if row.host else str(row.rank), text),
    Column("steps", "steps"),
    Column("wall", "wall_ns"),
    Column("in scopes", "tracked_ns"),
    Column("waiting", "waiting_ns"),
]
_SCOPE_COLUMNS = [
    Column("scope", lambda row: label(row, row.path), path),
    Column("ranks", "ranks"),
    *(Column(time, f"{time}_ns") for time in ("min", "median", "max")),
    *(Column(f"{end} on", f"{end}_rank", str) for end in ("min", "max")),
]
_BY_GPU = "A scope that was timed on the GPU shows that time."
_NO_RANKS = (
    "There are no ranks. Record under torchrun, srun or mpirun, or join the profiles with "
    'scopeline.torch.gather(). In a merged trace, name each process as in "rank 3".'
)
_NO_WAITS = (
    "No collective was timed, so nothing shows who waits for whom. scopeline run and "
    "Profiler(auto=True) time those of torch.distributed. Around any other, put a scope named "
    "after it, such as all_reduce or barrier."
)


def ranks_table(data: ProfileData, request: Request) -> Table:
    return table_of([*judged_ranks(Team(data))[0], *data.scopes_in_ranks(request.query())], _KEYS)


def ranks(data: ProfileData, request: Request) -> list[Section]:
    team = Team(data)
    if not team.ranks:
        return [Section("ranks", notes=[_NO_RANKS])]
    every = data.scopes_in_ranks(request.query())
    rows, omitted = request.largest(every, lambda row: row.max_ns, "scopes")
    scopes = Section("scopes", _SCOPE_COLUMNS, rows, share_of_largest(rows, "max_ns"), omitted)
    return [rank_section(team, request), scopes]


def rank_section(team: Team, request: Request) -> Section:
    every, verdict = judged_ranks(team)
    rows, omitted = request.largest(every, _work, "ranks")
    notes = [*[_BY_GPU] * team.data.for_gpu, team.data.alignment_note]
    return Section("ranks", _RANK_COLUMNS, rows, _waiting, omitted, printable(verdict), notes=notes)


def judged_ranks(team: Team) -> tuple[list[Any], str]:
    """Each rank with what was found of it, and the verdict on them all."""
    from scopeline._findings.ranks.rules.straggler import steady_straggler

    found = findings_across(team)
    _, slow, place = steady_straggler(team) or (None, [], None)
    texts = {finding.rank: finding.text for finding in reversed(found)}
    rows = [
        SimpleNamespace(
            **fields_of(rank),
            straggler=rank.rank in slow,
            finding=texts.get(rank.rank),
            path=place.path if place and rank.rank == slow[0] else None,
        )
        for rank in team.ranks
    ]
    has_verdict = team.hang or any(finding.kind == "straggler" for finding in found)
    return rows, " ".join([*map(str, found), *[_without_straggler(team)] * (not has_verdict)])


def _without_straggler(team: Team) -> str:
    count, pace = len(team.ranks), team.pace
    if count == 1:
        return "There is one rank, and nothing to compare it with."
    verdict = f"None of the {count:,} ranks stands out as a straggler."
    if pace is None:
        if not all(rank.waits for rank in team.ranks):
            return f"{verdict} {_NO_WAITS}"
        return f"{verdict} They have recorded too little in common to tell who waits for whom."
    if team.absent_ranks:
        return f"{verdict} It may be among the job's other {team.absent_ranks:,}."
    steps = slowest_steps(list(team.series.values()))
    if steps and (held := _held_up_by(steps[0], team)) > 0.1 * pace.whole.time:
        step = f"in step {steps[0].first_step:,}, the others waited {duration(held)}"
        return f"{verdict} But {step} for rank {steps[0].rank}."
    waiting = pace.whole.waits.mean(axis=0).sum() / (pace.whole.time or 1)
    if not pace.steps and waiting > 0.2:
        return f"{verdict} They wait for {waiting:.0%} of the time. Mark steps to see for whom."
    return verdict


def _held_up_by(step: SlowStep, team: Team) -> int:
    """They wait in that step, or in the next."""
    others = (one for series in team.series.values() for one in series.slowest)
    waits = (one.waiting_ns or 0 for one in others if 0 <= one.first_step - step.first_step <= 1)
    own = step.waiting_ns or 0
    return min(max(waits) - own, step.total_ns - own)


def _work(rank: Any) -> float:
    return (
        float("inf") if rank.finding or rank.straggler else -(rank.waiting_ns or -rank.tracked_ns)
    )


def _waiting(rank: Any) -> float:
    return float((rank.waiting_ns or 0) / (rank.wall_ns or 1))


VIEWS = {"ranks": view_of(ranks, ranks_table, takes="sort category device")}
