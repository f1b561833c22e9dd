"""The steps view, as a section of the page."""

from dataclasses import dataclass

from scopeline._model.table import Cells
from scopeline._native import ProfileData
from scopeline._report.formatting import count, drift, duration, percent, rate
from scopeline._report.html.budget import Budget
from scopeline._report.html.charts import LINE_STYLES, Chart, Point, Series, line_chart
from scopeline._report.html.tables import Columns, Listing, listing
from scopeline._report.views import VIEWS
from scopeline._report.views.request import Request

_SLOWEST = 8
_SUMMARY: Columns = {
    "rank": ("Rank", count),
    "steps": ("Steps", count),
    "skipped": ("Not recorded", count),
    "mean_ns": ("Mean", duration),
    **{f"{key}_ns": (key, duration) for key in ("p50", "p90", "p99")},
    "max_ns": ("Max", duration),
    "samples_per_second": ("Samples/s", rate),
    "drift_percent": ("Drift", drift),
}
_SLOW: Columns = {
    "first_step": ("Step", count),
    "rank": ("Rank", count),
    "start_ns": ("Began at", duration),
    "total_ns": ("Took", duration),
}
_SCOPES: Columns = {
    "path": ("Scope", None),
    "mean_ns": ("Per step", duration),
    "gpu_mean_ns": ("On the GPU", duration),
    "percent": ("% step", percent),
}


@dataclass(frozen=True)
class Steps:
    summary: Listing
    chart: Chart | None
    slowest: Listing
    scopes: Listing


def steps_of(data: ProfileData, request: Request, budget: Budget) -> Steps | None:
    rows: dict[str, list[Cells]] = {"steps": [], "period": [], "slow": [], "scope": []}
    for row in VIEWS["steps"].table(data, request).rows:
        rows[row["kind"]].append(row)
    summary = [row | {"skipped": row["skipped"] or None} for row in rows["steps"] if row["steps"]]
    if sum(row["steps"] for row in rows["steps"]) < 2:
        return None  # of a single step, the rest of the page has said everything
    slowest = sorted(rows["slow"], key=lambda row: -row["total_ns"])[:_SLOWEST]
    scopes = sorted(rows["scope"], key=lambda row: -row["mean_ns"])
    return Steps(
        listing(summary, _SUMMARY, budget.table_rows),
        _over_the_run(rows["period"]),
        listing(slowest, _SLOW, _SLOWEST),
        listing(scopes, _SCOPES, budget.table_rows // 5, "percent"),
    )


def _over_the_run(periods: list[Cells]) -> Chart | None:
    series: list[Series] = []
    points: list[Point] = []
    for before, period in zip([None, *periods], periods, strict=False):
        rank, first, last = period["rank"], period["first_step"], period["last_step"]
        if not before or before["rank"] != rank or before["last_step"] >= first:
            points = []
            series.append(Series("" if rank is None else f"rank {rank}", points))
        steps = f"step {first:,}" if first == last else f"steps {first:,} to {last:,}"
        points.append(Point(first, period["mean_ns"], f"{steps}: {duration(period['mean_ns'])}"))
    if all(len(line.points) < 3 for line in series):
        return None
    title = "Over the run"
    if len(series) > LINE_STYLES:
        title += f", on the first {LINE_STYLES} of {len(series):,} ranks or runs"
    is_averaged = any(period["steps"] > 1 for period in periods)
    y_title = "mean time of a stretch of steps" if is_averaged else "step time"
    return line_chart(title, series[:LINE_STYLES], "step", y_title, duration)
