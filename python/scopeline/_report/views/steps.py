"""How long steps took, what they were spent on, and how that changed over the run."""

from scopeline._findings.ranks.team import Team
from scopeline._model.records import Period, SlowStep, StepSeries
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData, format_duration
from scopeline._report.formatting import drift, label, path, rate, text
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of

PERIODS_IN_TABLE, _PERIODS_IN_TEXT, _SLOWEST = 64, 8, 5
_KEYS = (
    "kind path device rank first_step last_step steps skipped start_ns total_ns mean_ns min_ns "
    "p50_ns p90_ns p99_ns max_ns gpu_mean_ns percent samples samples_per_second drift_percent "
    "tokens tokens_per_second start_up_ns warm_up_steps resident_bytes waiting_ns"
)
_DRIFT = "drift: a typical step of the run's last quarter against one of its first."
_WHOSE_STEP = "A step is listed once, for the rank that worked longest in it of those that kept it."
_NO_STEPS = (
    "There are no steps. Call step() on the Profiler at the end of each, or read a trace that has "
    "ProfilerStep slices. scopeline run and Profiler(auto=True) find those of a PyTorch loop."
)


def steps_table(data: ProfileData, request: Request) -> Table:
    series = data.step_series(PERIODS_IN_TABLE)
    periods = (period for one in series for period in one.periods)
    slowest = (step for one in series for step in one.slowest)
    return table_of([*series, *data.scopes_in_steps(request.query()), *periods, *slowest], _KEYS)


def steps(data: ProfileData, request: Request) -> list[Section]:
    every = data.step_series(_PERIODS_IN_TEXT)
    series = [one for one in every if one.steps]
    if not series:
        return [Section("steps", notes=[] if every else [_NO_STEPS])]
    summary, scopes = _summary(series, request), _per_step(data, request)
    summary = summary._replace(notes=[*summary.notes, *_unfinished_notes(data)])
    return [summary, scopes, _periods(series[0]), _slowest(series)]


def _summary(series: list[StepSeries], request: Request) -> Section:
    rows, omitted = request.largest(series, lambda one: one.mean_ns, "ranks")
    rates = [one.samples_per_second for one in series if one.samples_per_second is not None]
    adds_up = len({one.rank for one in series}) == len(series) == len(rates) > 1
    all_rates = f"The ranks' rates add up to {rate(sum(rates))} samples/s." * adds_up
    first = series[0]
    skipped = f"The schedule left out {first.skipped:,} more steps{_of_rank(first)}."
    has_drift = any(one.drift_percent is not None for one in series)
    columns = [
        Column("steps", lambda one: "all" if one.rank is None else f"rank {one.rank}", text),
        Column("count", "steps"),
        *(Column(time, f"{time}_ns") for time in ("mean", "p50", "p90", "p99", "max")),
        Column("samples/s", "samples_per_second", rate, caveat=all_rates),
        *[Column("tokens/s", "tokens_per_second", rate)] * any(one.tokens for one in series),
        Column(
            "not recorded",
            lambda one: one.skipped or None,
            caveat=skipped if first.skipped else "",
            page_only=True,
        ),
        Column("drift", "drift_percent", drift, caveat=_DRIFT * has_drift),
    ]
    shares = share_of_largest(rows, "mean_ns")
    return Section("steps", columns, rows, shares, omitted, notes=_start_up_notes(first))


def _start_up_notes(one: StepSeries) -> list[str]:
    if one.start_up_ns is None:
        return []
    count = one.warm_up_steps
    warm_up = f", with {count} warm-up step{'s' * (count > 1)}" * (count > 0)
    took = format_duration(one.start_up_ns)
    return [f"Start-up took {took}{warm_up}{_of_rank(one)}, and is in no step."]


def unfinished_steps(team: Team) -> dict[int | None, tuple[int, int]]:
    """By rank: a step that had run far longer than any other at the checkpoint, and its time."""
    return {
        stand.rank: (standing.last_step + 1, standing.since_step_ns)
        for stand in team.stands
        if stand.process.incomplete and (standing := stand.standing) and stand.rank in team.series
        if standing.last_step is not None
        if standing.since_step_ns > 2 * (team.series[stand.rank].max_ns or 0)
    }


def _unfinished_notes(data: ProfileData) -> list[str]:
    if "incomplete" not in data.dropped:
        return []
    return [
        f"Step {number:,} had not ended after {format_duration(time)}, and is in no figure."
        for number, time in sorted(unfinished_steps(Team(data)).values())[:1]
    ]


def _per_step(data: ProfileData, request: Request) -> Section:
    every = data.scopes_in_steps(request.query())
    rows, omitted = request.largest(every, lambda row: row.mean_ns, "scopes")
    columns = [
        Column("scope", lambda row: label(row, row.path), path),
        Column("per step", "mean_ns"),
        *[Column("gpu", "gpu_mean_ns")] * any(row.gpu_mean_ns for row in rows),
        Column("% step", "percent"),
    ]
    return Section("per_step", columns, rows, omitted=omitted)


def _periods(one: StepSeries) -> Section:
    rows = one.periods if len(one.periods) > 1 else []
    columns = [
        Column(f"over the run{_of_rank(one)}", step_range, text),
        Column("mean", "mean_ns"),
        Column("samples/s", "samples_per_second", rate),
    ]
    return Section("periods", columns, rows, share_of_largest(rows, "mean_ns"))


def _slowest(series: list[StepSeries]) -> Section:
    rows = slowest_steps(series)[:_SLOWEST]
    has_waits = any(step.waiting_ns is not None for step in rows)
    columns = [
        Column("slowest", lambda step: f"step {step.first_step:,}{_of_rank(step)}", text),
        Column("began at", "start_ns", lambda start: f"{start / 1e9:.6f}s"),
        Column("took", "total_ns"),
        *[Column("waiting", "waiting_ns", caveat=_WHOSE_STEP)] * has_waits,
    ]
    return Section("slowest", columns, rows, share_of_largest(rows, "total_ns"))


def slowest_steps(series: list[StepSeries]) -> list[SlowStep]:
    """Slowest first. Ranks wait for one that stalls, so it stands for them all."""
    kept: list[SlowStep] = []
    every = (step for one in series for step in one.slowest)
    for step in sorted(every, key=lambda step: (step.waiting_ns or 0) - step.total_ns):
        if len(kept) < _SLOWEST**2 and not any(_are_one(step, other) for other in kept):
            kept.append(step)
    return sorted(kept, key=lambda step: -step.total_ns)


def _are_one(step: SlowStep, other: SlowStep) -> bool:
    """If it stalls after a step's last collective, the others wait in their next step."""
    if step.rank == other.rank or step.first_step - other.first_step not in (0, 1):
        return False
    end = min(one.start_ns + one.total_ns for one in (step, other))
    overlap = end - max(step.start_ns, other.start_ns)
    return step.first_step == other.first_step or overlap > step.total_ns / 2


def step_range(period: Period) -> str:
    return " to ".join(dict.fromkeys((f"{period.first_step:,}", f"{period.last_step:,}")))


def _of_rank(one: StepSeries | SlowStep) -> str:
    return "" if one.rank is None else f", rank {one.rank}"


VIEWS = {"steps": view_of(steps, steps_table, takes="sort category device")}
