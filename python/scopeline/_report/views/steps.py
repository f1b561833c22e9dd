"""How long steps took, what they were spent on, and how that changed over the run."""

from scopeline._model.table import Cells, Table
from scopeline._native import DEFAULT_TOP, ProfileData, lay_out
from scopeline._report.formatting import drift, duration, rate
from scopeline._report.views.figures import label, share_line, with_paragraphs
from scopeline._report.views.request import Request
from scopeline._report.views.top import largest
from scopeline._report.views.view import View

# kind is "steps" for all of a rank's, "period" for some in a row, "slow" for one of the slowest,
# and "scope" for a scope's part in them, where mean_ns is its time for each step.
_COLUMNS = {
    **{"kind": str, "path": str, "device": str, "rank": int},
    **dict.fromkeys(("first_step", "last_step", "steps", "skipped", "start_ns", "total_ns"), int),
    "mean_ns": float,
    **dict.fromkeys(("min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"), int),
    **{"gpu_mean_ns": float, "percent": float, "samples": int},
    **{"samples_per_second": float, "drift_percent": float},
}
_PERIODS_IN_TABLE, _PERIODS_IN_TEXT, _RANKS_IN_TEXT, _SLOW_IN_TEXT = 64, 8, 16, 5
_NO_STEPS = (
    "There are no steps. Call step() on the Profiler at the end of each, or read a trace that has "
    "ProfilerStep slices. scopeline run cannot tell where an unedited script's steps end."
)


def steps_table(data: ProfileData, request: Request) -> Table:
    series = _series(data, _PERIODS_IN_TABLE)
    rows = [{**one, "kind": "steps"} for one in series]
    rows += ({**row, "kind": "scope"} for row in _scopes(data, request, series))
    for kind, key in ("period", "segments"), ("slow", "slowest"):
        rows += ({**row, "kind": kind, "rank": one["rank"]} for one in series for row in one[key])
    return Table(_COLUMNS, ({key: row.get(key) for key in _COLUMNS} for row in rows))


def steps(data: ProfileData, request: Request) -> str:
    every = _series(data, _PERIODS_IN_TEXT)
    series = [one for one in every if one["steps"]]
    if not series:
        return with_paragraphs([], [] if every else [_NO_STEPS], data, request)
    shown, hidden_ranks = largest(
        series, "mean_ns", request.top and _RANKS_IN_TEXT, request, "more ranks"
    )
    scopes, hidden_scopes = largest(
        _scopes(data, request, series), "mean_ns", request.top, request, "more scopes"
    )
    blocks = [_summary(shown, request)]
    if scopes:
        blocks.append(_per_step(scopes, request))
    if len(series[0]["segments"]) > 1:
        blocks.append(_periods(series[0], request))
    blocks.append(_slowest(series, request))
    notes = [*hidden_ranks, *hidden_scopes, *_notes(series)]
    return with_paragraphs(blocks, notes, data, request)


def _series(data: ProfileData, periods: int) -> list[Cells]:
    return [
        one | {"drift_percent": None if one["drift"] is None else 100 * one["drift"]}
        for one in data.step_series(periods)
    ]


def _scopes(data: ProfileData, request: Request, series: list[Cells]) -> list[Cells]:
    count, time = (sum(one[key] for one in series) for key in ("steps", "total_ns"))
    return [
        row
        | {
            "mean_ns": row["total_ns"] / count,
            "gpu_mean_ns": None if row["gpu_ns"] is None else row["gpu_ns"] / count,
            "percent": 100 * row["total_ns"] / (time or 1),
        }
        for row in (data.scopes_in_steps(request.query()) if count else [])
    ]


def _summary(series: list[Cells], request: Request) -> str:
    times = "mean", "p50", "p90", "p99", "max"
    longest = max(one["mean_ns"] for one in series) or 1
    lines = [
        (
            "all" if one["rank"] is None else f"rank {one['rank']}",
            [
                f"{one['steps']:,}",
                *(duration(one[f"{key}_ns"]) for key in times),
                rate(one["samples_per_second"]),
                drift(one["drift_percent"]),
            ],
            one["mean_ns"] / longest,
        )
        for one in series
    ]
    return lay_out(["steps", "count", *times, "samples/s", "drift"], lines, request.style)


def _per_step(scopes: list[Cells], request: Request) -> str:
    keys = ["mean_ns", "gpu_mean_ns"] if any(row["gpu_ns"] for row in scopes) else ["mean_ns"]
    lines = [
        share_line(label(row, row["path"]), (duration(row[key]) for key in keys), row["percent"])
        for row in scopes
    ]
    return lay_out(["scope", *["per step", "gpu"][: len(keys)], "% step"], lines, request.style)


def _periods(one: Cells, request: Request) -> str:
    longest = max(period["mean_ns"] for period in one["segments"]) or 1
    lines = [
        (
            " to ".join(dict.fromkeys(f"{period[key]:,}" for key in ("first_step", "last_step"))),
            [duration(period["mean_ns"]), rate(period["samples_per_second"])],
            period["mean_ns"] / longest,
        )
        for period in one["segments"]
    ]
    return lay_out([f"over the run{_of_rank(one)}", "mean", "samples/s"], lines, request.style)


def _slowest(series: list[Cells], request: Request) -> str:
    every = [(step, one) for one in series for step in one["slowest"]]
    every.sort(key=lambda pair: -pair[0]["total_ns"])
    lines = [
        (
            f"step {step['first_step']:,}{_of_rank(one)}",
            [f"{step['start_ns'] / 1e9:.6f}s", duration(step["total_ns"])],
            step["total_ns"] / (every[0][0]["total_ns"] or 1),
        )
        for step, one in every[:_SLOW_IN_TEXT]
    ]
    return lay_out(["slowest", "began at", "took"], lines, request.style)


def _notes(series: list[Cells]) -> list[str]:
    notes = []
    rates = [one["samples_per_second"] for one in series]
    if len({one["rank"] for one in series}) == len(series) > 1 and None not in rates:
        notes.append(f"The ranks' rates add up to {rate(sum(rates))} samples/s.")
    if skipped := series[0]["skipped"]:
        notes.append(f"The schedule left out {skipped:,} more steps{_of_rank(series[0])}.")
    if any(one["drift"] is not None for one in series):
        notes.append("drift: a typical step of the run's last quarter against one of its first.")
    return notes


def _of_rank(one: Cells) -> str:
    return "" if one["rank"] is None else f", rank {one['rank']}"


VIEWS = {"steps": View(steps, steps_table, DEFAULT_TOP, takes="sort category device")}
