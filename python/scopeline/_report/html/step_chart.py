"""The charts of step times and of memory over the run."""

from collections.abc import Sequence

from scopeline._findings.ranks.team import Team
from scopeline._model.records import StepSeries
from scopeline._report.formatting import duration, size
from scopeline._report.html.charts import LINE_STYLES, Chart, Point, Series, line_chart
from scopeline._report.html.ranks import stalled_ranks
from scopeline._report.html.recordings import Recordings
from scopeline._report.views.steps import step_range, unfinished_steps

_STANDS_OUT = 1.5  # times the mean of its stretch, for a step to be drawn by itself


def step_chart(team: Team, recordings: Recordings, blamed: Sequence[int]) -> Chart | None:
    every = _all_series(team)
    unfinished = unfinished_steps(team)
    first = [*blamed, *stalled_ranks(team)]
    chosen = sorted(
        every, key=lambda one: first.index(one.rank) if one.rank in first else len(first)
    )
    lines = [
        Series(recordings.label_of(one), _points(one, unfinished.get(one.rank)))
        for one in sorted(chosen[:LINE_STYLES], key=lambda one: one.rank or 0)
    ]
    if all(len(line.points) < 3 for line in lines):
        return None
    title = "Over the run"
    if len(every) > LINE_STYLES:
        title += f", on {LINE_STYLES} of {len(every):,} ranks or runs, with any that stand out"
    is_averaged = any(period.steps > 1 for one in every for period in one.periods)
    y_title = "mean time of a stretch of steps, and the slowest" if is_averaged else "step time"
    return line_chart(title, lines, "step", y_title, duration)


def resident_chart(team: Team, recordings: Recordings) -> Chart | None:
    """Of the processes that grew most."""
    every = [
        Series(recordings.label_of(one), points)
        for one in _all_series(team)
        if len(points := _resident_points(one)) > 2
    ]
    lines = sorted(every, key=lambda line: line.points[0].y - line.points[-1].y)[:LINE_STYLES]
    return line_chart("Memory over the run", lines, "step", "resident", size) if lines else None


def _all_series(team: Team) -> list[StepSeries]:
    return [one for series in team.every_series.values() for one in series]


def _resident_points(series: StepSeries) -> list[Point]:
    return [
        Point(period.first_step, held, f"step {step_range(period)}: {size(held)}")
        for period in series.periods
        if (held := period.resident_bytes)
    ]


def _points(series: StepSeries, unfinished: tuple[int, int] | None) -> list[Point]:
    points = []
    for period in series.periods:
        slow = [
            step
            for step in series.slowest
            if period.first_step <= step.first_step <= period.last_step
            and step.total_ns > _STANDS_OUT * period.mean_ns
        ]
        others = period.steps - len(slow)
        mean = (period.total_ns - sum(step.total_ns for step in slow)) / max(others, 1)
        name = f"{'other ' * bool(slow)}step{'s' * (period.steps > 1)} {step_range(period)}"
        points.append(Point(period.first_step, mean, f"{name}: {duration(mean)}"))
        points += [
            Point(
                step.first_step,
                step.total_ns,
                f"step {step.first_step:,}: {duration(step.total_ns)}",
            )
            for step in slow
        ]
    if unfinished:
        number, time = unfinished
        points.append(
            Point(number, time, f"step {number:,}, which has not ended: {duration(time)}")
        )
    return sorted(points, key=lambda point: point.x)
