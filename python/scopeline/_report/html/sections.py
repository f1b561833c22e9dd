"""The parts of the page that only some profiles have. Their tables are the views' own."""

from scopeline._findings.ranks.team import Team
from scopeline._native import ProfileData, Style
from scopeline._report.html.budget import Budget
from scopeline._report.html.ranks import scope_map, step_map
from scopeline._report.html.resource_charts import memory_chart, roofline
from scopeline._report.html.step_chart import step_chart
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.section import Section
from scopeline._report.utilisation import utilisation_of
from scopeline._report.views import (
    counts,
    functions,
    gpu,
    layers,
    memory,
    open_scopes,
    ranks,
    slowest,
    steps,
)
from scopeline._report.views.findings import diagnosis_of
from scopeline._report.views.request import Request


def sections_of(data: ProfileData, asked: Request, budget: Budget) -> dict[str, object]:
    style = Style(LOG_WIDTH)
    style.unfold = "scopeline report --view VIEW --top 0"
    request = asked._replace(top=budget.table_rows, top_ranks=budget.table_rows, style=style)
    short, unsorted = request._replace(top=budget.table_rows // 5), request._replace(sort=None)
    team = Team(data)
    innermost = [one for one in open_scopes.open_rows(data) if one.innermost]
    sections = [
        open_scopes.open_section(innermost, unsorted),
        *layers.layers(data, request),
        *functions.functions(data, short),
        *memory.memory(data, short),
        gpu.devices(data),
    ]
    # Of a single step, the rest has said everything.
    if sum(one.steps for every in team.every_series.values() for one in every) > 1:
        sections += steps.steps(data, short)
    blamed, by_scope, by_step = [], None, None
    if len(team.ranks) > 1:
        sections.append(section := ranks.rank_section(team, request))
        stuck = [one.rank for one in team.dead or (team.hang.stuck if team.hang else ())]
        blamed = [row.rank for row in section.rows if row.straggler or row.rank in stuck]
        by_scope = scope_map(team, data.scopes_in_ranks(request.query()), blamed)
        by_step = step_map(team, blamed)
    shown = {section.name: section for section in sections if section.rows}
    work = shown.get("work")
    return {
        "sections": shown,
        "roofline": work and roofline(work.rows, layers.limits_for(data, request).peaks),
        "memory_chart": memory_chart(data),
        "utilisation": utilisation_of(data),
        "counts": [section for section in counts.counts(data, request) if section.rows],
        "slow_calls": _slow_calls(data, short),
        "diagnosis": diagnosis_of(data, team),
        "step_chart": step_chart(team, blamed),
        "blamed": blamed,
        "heat": by_scope,
        "step_heat": by_step,
    }


def _slow_calls(data: ProfileData, request: Request) -> list[Section]:
    """Only those that say more than a scope's `max`."""
    every = slowest.compared_calls(data, request) if data.kept_calls() else []
    telling = [
        calls
        for calls in every
        if calls[0].row.calls > 1 and any(one.call.tags or one.scopes[1:] for one in calls)
    ]
    return slowest.sections_of(telling, request) if telling else []
