"""The parts of the page that only some profiles have. Their tables are the views' own."""

from collections.abc import Iterator

from scopeline._findings.ranks.team import Team
from scopeline._model.finding import Finding
from scopeline._native import ProfileData, Style, printable
from scopeline._report.formatting import path, text
from scopeline._report.html.budget import Budget
from scopeline._report.html.evidence import evidence_of
from scopeline._report.html.launches import Launches
from scopeline._report.html.marks import Marks
from scopeline._report.html.places import Places
from scopeline._report.html.ranks import scope_map, step_map
from scopeline._report.html.recordings import Recordings
from scopeline._report.html.resource_charts import memory_chart, roofline
from scopeline._report.html.step_chart import resident_chart, step_chart
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.section import Column, Section
from scopeline._report.utilisation import utilisation_of
from scopeline._report.views import (
    counts,
    functions,
    gpu,
    kernels,
    layers,
    memory,
    open_scopes,
    ops,
    ranks,
    slowest,
    steps,
)
from scopeline._report.views.findings import diagnosis_of
from scopeline._report.views.request import Request


def sections_of(
    data: ProfileData,
    asked: Request,
    places: Places,
    recordings: Recordings,
    launches: Launches,
    budget: Budget,
) -> dict[str, object]:
    long, short = budget.table_rows, budget.table_rows // 5
    asked = asked._replace(top_ranks=long)
    unsorted, team = asked._replace(sort=None), Team(data)
    innermost = [one for one in open_scopes.open_rows(data) if one.innermost]
    sections = [
        open_scopes.open_section(innermost, _of_view("open", unsorted, long)),
        *layers.layers(data, _of_view("layers", asked, long)),
        *map(_with_function_first, functions.functions(data, _of_view("functions", asked, short))),
        *memory.memory(data, _of_view("memory", asked, short)),
        *map(_with_operator_first, ops.ops(data, _of_view("ops", unsorted, short))),
        gpu.devices(data),
        *gpu.idle_sections(data),
        *kernels.kernels(data, _of_view("kernels", asked, short)),
    ]
    # Of a single step, the rest has said everything.
    if sum(one.steps for every in team.every_series.values() for one in every) > 1:
        sections += _labelled(steps.steps(data, _of_view("steps", asked, short)), recordings)
    blamed, by_scope, by_step = [], None, None
    if len(team.ranks) > 1:
        sections.append(section := ranks.rank_section(team, _of_view("ranks", asked, long)))
        stuck = [one.rank for one in team.dead or (team.hang.stuck if team.hang else ())]
        blamed = [row.rank for row in section.rows if row.straggler or row.rank in stuck]
        by_scope = scope_map(team, data.scopes_in_ranks(asked.query()), blamed)
        by_step = step_map(team, blamed)
    shown = {section.name: section for section in sections if section.rows}

    diagnosis = diagnosis_of(data, team)
    grows = any(one.kind == "memory_growth" for one in diagnosis.findings)
    resident = resident_chart(team, recordings) if grows and "steps" in shown else None
    charts = ["resident"] if resident else []
    evidence = [evidence_of(one, shown, charts, places) for one in diagnosis.findings]
    work = shown.get("work")
    return {
        "sections": shown,
        "marks": Marks(sections, evidence, places, launches),
        "roofline": work and roofline(work.rows, layers.limits_for(data, asked).peaks),
        "memory_chart": memory_chart(data),
        "resident_chart": resident,
        "utilisation": utilisation_of(data),
        "counts": [one for one in counts.counts(data, _of_view("counts", asked, long)) if one.rows],
        "slow_calls": _slow_calls(data, _of_view("slowest", asked, short)),
        "diagnosis": diagnosis,
        "evidence": evidence,
        "ranks_verdict": _beyond_findings(shown.get("ranks"), diagnosis.findings),
        "step_chart": step_chart(team, recordings, blamed),
        "has_steps": bool(team.series),
        "long_start_up": _long_start_up(team),
        "blamed": blamed,
        "heat": by_scope,
        "step_heat": by_step,
    }


def _of_view(view: str, asked: Request, top: int) -> Request:
    style = Style(LOG_WIDTH)
    style.unfold = f"scopeline report --view {view} --top 0"
    return asked._replace(top=top, style=style)


def _beyond_findings(of_ranks: Section | None, findings: list[Finding]) -> str:
    """What the verdict on the ranks adds to the findings, such as that there is no straggler."""
    verdict = of_ranks.lead if of_ranks else ""
    for finding in findings:
        verdict = verdict.replace(printable(str(finding)), "")
    return verdict.strip()


def _long_start_up(team: Team) -> int | None:
    """If it is enough to change which scopes lead."""
    every = (one for series in team.every_series.values() for one in series)
    long = (
        one.start_up_ns for one in every if one.start_up_ns and one.start_up_ns > one.total_ns / 4
    )
    return max(long, default=None)


def _with_function_first(section: Section) -> Section:
    """A page has room for the scope in a column of its own."""
    names = Column("function", "title", text), Column("scope", "scope", path)
    return section._replace(columns=[*names, *section.columns[1:]])


def _with_operator_first(section: Section) -> Section:
    """In a column, where the text has a title above each operator's shapes, so that rows sort."""
    inputs, *figures = section.columns
    names = (
        Column("operator", "path", path),
        Column("inputs", lambda row: inputs.value(row).strip(), text),
    )
    rows = [row for row in section.rows if not isinstance(row, str)]
    rows.sort(key=lambda row: (not row.gpu, -row.percent))
    return section._replace(columns=[*names, *figures], rows=rows)


def _labelled(sections: list[Section], recordings: Recordings) -> Iterator[Section]:
    """Steps of several recordings say whose they are."""
    for section in sections:
        columns = list(section.columns)
        if section.name == "steps" and columns:
            columns[0] = Column("steps", lambda one: recordings.label_of(one) or "all", text)
        elif section.name == "slowest":
            columns.insert(1, Column("of", lambda step: recordings.owner_of(step) or None, text))
        yield section._replace(columns=columns)


def _slow_calls(data: ProfileData, request: Request) -> list[Section]:
    """Only those that say more than a scope's `max`."""
    every = slowest.compared_calls(data, request) if data.kept_calls() else []
    telling = [
        calls
        for calls in every
        if calls[0].row.calls > 1 and any(one.call.tags or one.scopes[1:] for one in calls)
    ]
    return slowest.sections_of(telling, request) if telling else []
