"""The parts of the page that only some profiles have. Their tables are the views' own."""

from scopeline._model.records import StepSeries
from scopeline._native import ProfileData, Style
from scopeline._report.formatting import duration
from scopeline._report.html.budget import Budget
from scopeline._report.html.charts import LINE_STYLES, Chart, Point, Series, line_chart
from scopeline._report.html.ranks import heat_map
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.views import (
    counts,
    functions,
    gpu,
    layers,
    memory,
    open_scopes,
    ranks,
    steps,
)
from scopeline._report.views.findings import diagnosis_of
from scopeline._report.views.request import Request


def sections_of(data: ProfileData, asked: Request, budget: Budget) -> dict[str, object]:
    style = Style(LOG_WIDTH)
    style.unfold = "scopeline report --view VIEW --top 0"
    request = asked._replace(top=budget.table_rows, top_ranks=budget.table_rows, style=style)
    short, unsorted = request._replace(top=budget.table_rows // 5), request._replace(sort=None)
    series, found = data.step_series(steps.PERIODS_IN_TABLE), data.ranks(request.query())
    sections = [
        open_scopes.open_section([one for one in data.open_scopes() if one.innermost], unsorted),
        *layers.layers(data, request),
        *functions.functions(data, short),
        *memory.memory(data, short),
        gpu.devices(data),
    ]
    if sum(one.steps for one in series) > 1:  # of a single step, the rest has said everything
        sections += steps.steps(data, short)
    if len(found.ranks) > 1:
        sections.append(ranks.rank_section(found, data, request))
    return {
        "sections": {section.name: section for section in sections if section.rows},
        "counts": [section for section in counts.counts(data, request) if section.rows],
        "diagnosis": diagnosis_of(data),
        "step_chart": _over_the_run(series),
        "heat": heat_map(found, data.wall_ns) if len(found.ranks) > 1 else None,
    }


def _over_the_run(every: list[StepSeries]) -> Chart | None:
    series = []
    for one in every:
        points = [
            Point(period.first_step, period.mean_ns, f"{name}: {duration(period.mean_ns)}")
            for period in one.periods
            for name in [f"step{'s' * (period.steps > 1)} {steps.step_range(period)}"]
        ]
        series += [Series("" if one.rank is None else f"rank {one.rank}", points)] * bool(points)
    if all(len(line.points) < 3 for line in series):
        return None
    title = "Over the run"
    if len(series) > LINE_STYLES:
        title += f", on the first {LINE_STYLES} of {len(series):,} ranks or runs"
    is_averaged = any(period.steps > 1 for one in every for period in one.periods)
    y_title = "mean time of a stretch of steps" if is_averaged else "step time"
    return line_chart(title, series[:LINE_STYLES], "step", y_title, duration)
