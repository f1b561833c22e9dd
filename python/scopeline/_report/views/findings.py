"""Why a job is slow: what its steps are made of, and the causes worth acting on."""

from collections.abc import Sequence
from typing import NamedTuple

from scopeline._findings import findings_in
from scopeline._findings.job import LEAST_SHARE, Job
from scopeline._findings.ranks.team import Team
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import PHASES, mean_call
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData, Style, paragraph, printable
from scopeline._report.formatting import counted, duration, rate
from scopeline._report.utilisation import utilisation_of
from scopeline._report.views import tensors
from scopeline._report.views.open_scopes import stand_lines
from scopeline._report.views.request import Request, View

_LEAST_SAMPLED, _NOTABLE_EVALUATION = 200e6, 0.2


class Diagnosis(NamedTuple):
    overview: list[str]
    findings: list[Finding]
    verdict: str  # if there is no finding
    has_evidence: bool
    stands: list[str]  # in a hang: where the ranks are, with their stacks indented


def diagnosis_of(data: ProfileData, team: Team | None = None) -> Diagnosis:
    team = team or Team(data)
    jobs, found = team.jobs, findings_in(team)
    utilisation = utilisation_of(data)
    measured = [*([utilisation.text] if utilisation else []), *tensors.overview(data)]
    overview = [line for line in (*_steps(team), _generation(jobs), *measured) if line]
    has_evidence = bool(found or measured) or any(
        _has_phases(job) or _is_sampled(job) for job in jobs
    )
    has_run_out = any(device.failure for one in data.resources() for device in one.tensors)
    verdict = "" if found or has_run_out else _verdict(jobs)
    return Diagnosis(overview, found, verdict, has_evidence, stand_lines(team))


def diagnosis_text(diagnosis: Diagnosis, style: Style, top: int | None) -> str:
    lines = [paragraph(line, style) for line in diagnosis.overview]
    lines += ["\n"] * bool(lines)
    for number, finding in enumerate(diagnosis.findings[:top], 1):
        lines.append(_indented(f"{number}.", finding.text, style))
        lines.append(_indented("", finding.remedy, style))
        if finding.kind == "hang":
            lines += [f"   {printable(line)}\n" for line in diagnosis.stands]
    if more := len(diagnosis.findings[top:] if top else ()):
        lines.append(
            paragraph(f"{counted(more, 'smaller finding')}: see the view findings.", style)
        )
    return "".join(lines) + (diagnosis.verdict and paragraph(diagnosis.verdict, style))


def _indented(mark: str, text: str, style: Style) -> str:
    first, *rest = paragraph(printable(text), Style(max(style.width - 3, 20))).splitlines(True)
    return "   ".join([f"{mark:<2} {first}", *rest])


def _is_sampled(job: Job) -> bool:
    return sum(one.time for one in job.samples if not one.stack.is_import) >= _LEAST_SAMPLED


def _has_phases(job: Job) -> bool:
    return bool(job.steps) and any(job.phases[phase] for phase in PHASES)


def _steps(team: Team) -> list[str]:
    """Of the first rank, with the rates of all."""
    if not team.jobs or not (job := team.jobs[0]).steps:
        return []
    ranks = len(team.series)
    series = job.series[0]
    steps = job.steps + sum(one.warm_up_steps for one in job.series)
    parts = [f"{counted(steps, 'step')} of {duration(job.time / job.steps)}"]
    for unit in "samples", "tokens":
        rates = [getattr(one, f"{unit}_per_second") for one in team.series.values()]
        if all(rates) and ranks >= len(team.ranks):
            parts.append(f"{rate(sum(rates))} {unit}/s")
    line = ", ".join(parts) + f" on {ranks:,} ranks" * (ranks > 1) + "."
    if series.start_up_ns is not None:
        warm_up = f" and {counted(series.warm_up_steps, 'step')} of warm-up"
        line += (
            f" Start-up{warm_up * bool(series.warm_up_steps)} took {duration(series.start_up_ns)}."
        )
    counts = {one.steps + one.warm_up_steps for one in team.series.values()}
    if max(counts) - min(counts) > 1 and not any(rank.incomplete for rank in team.ranks):
        line += f" The ranks ran from {min(counts):,} to {max(counts):,} steps."
    elif (after := job.time_after_steps) > job.time / 4 and not team.hang:
        line += f" About {duration(after)} came after the last step."
    if not _has_phases(job):
        return [line]
    times = {phase: job.phases[phase] for phase in PHASES}
    times = {phase: time for phase, time in times.items() if time >= job.time / 200}
    times["other"] = max(round(job.time - sum(times.values())), 0)
    phases = " | ".join(f"{phase} {duration(time / job.steps)}" for phase, time in times.items())
    if ranks > 1:
        phases = f"Rank {job.rank}: {phases}"
    if job.gpu_idle is None:
        return [line, phases]
    busy = duration((job.time - job.gpu_idle) / job.steps)
    measured = "The GPU works" if job.devices else "The GPU's stream is in the model's phases"
    return [line, f"On the host: {phases}", f"{measured} for {busy} of a step."]


def _generation(jobs: Sequence[Job]) -> str:
    scopes = [one for job in jobs[:1] for one in job.main.walk() if one.role == "phase"]

    def mean(phase: str) -> float:
        return mean_call([one for one in scopes if one.type == phase])

    if not (first := mean("prefill")):
        return ""
    generating = [one for one in scopes if one.type == "generate"]
    tokens = sum(one.figures["counts"]["tokens"] for one in generating)
    parts = [f"{duration(first)} to the first token"]
    parts += [f"{duration(further)} for each further step"] if (further := mean("decode")) else []
    if tokens:
        parts.append(f"{rate(tokens * 1e9 / sum(one.whole_time for one in generating))} tokens/s")
    return f"generate(): {', '.join(parts)}."


def _verdict(jobs: Sequence[Job]) -> str:
    if any(job.steps and job.time_after_steps > job.time for job in jobs):
        return (
            "More time came after the steps than in them. The view functions shows where it went."
        )
    if jobs and all(job.steps and job.samples for job in jobs):
        if jobs[0].matters(evaluation := jobs[0].phases["evaluation"], _NOTABLE_EVALUATION):
            return (
                f"Nothing stands out but evaluation, which takes {jobs[0].share(evaluation)} on "
                "average. If that is more than you meant, evaluate less often or on less data."
            )
        return f"Nothing stands out: no avoidable cause takes {LEAST_SHARE:.0%} of a step."
    if any(job.phases["forward"] and job.samples for job in jobs):
        return "There is no verdict: the job ended before it had a step beyond its warm-up."
    if any(job.samples for job in jobs):
        return "Nothing stands out: the time is spread over many functions, or goes to imports."
    if any(one.start_up_ns is not None for job in jobs for one in job.series):
        return "There is no verdict: the steps were over too soon to sample."
    seen = "The steps show no stall or wait for input. " * any(map(_has_phases, jobs))
    return f"{seen}To say more, record with scopeline run or Profiler(auto=True)."


def _matching(data: ProfileData, request: Request) -> Diagnosis:
    whole = diagnosis_of(data)
    return whole._replace(findings=[one for one in whole.findings if request.match in one.where])


def findings(data: ProfileData, request: Request) -> str:
    text = diagnosis_text(_matching(data, request), request.style, request.top)
    warnings = data.warnings if request.style.warnings else ()
    return text + "".join(
        paragraph(f"Warning: {printable(one)}", request.style) for one in warnings
    )


def findings_table(data: ProfileData, request: Request) -> Table:
    return table_of(_matching(data, request).findings, " ".join(Finding.__slots__))


VIEWS = {"findings": View(findings, findings_table, takes="")}
