"""Compares saved runs. Calls within a run share its luck, so the run is the sample."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from scopeline import Profile
from scopeline.bench._comparison import Change, Comparison
from scopeline.bench._diff.changes import Figure, Key, Selection, changes_of
from scopeline.bench._diff.profiles import profile_figures, steps_of
from scopeline.bench._diff.runs import Run
from scopeline.bench._diff.sweeps import (
    differences,
    matching_axes,
    named_cells,
    sweep_figures,
    with_rare_costs,
)
from scopeline.bench._diff.yardstick import with_yardsticks
from scopeline.bench._results import Sweep

_ONE_RUN = (
    "With one run on a side, significance is unknown: identical code can differ by over 10% "
    "between processes. Give a folder of several runs for each side."
)
_UNKNOWN = (
    "unknown: it may have changed, but the runs are too few, or vary too much, or agree exactly, "
    "as copies and coarse clocks do."
)
_SCALED = (
    "The machine's speed varied, so the whole{} is an estimate: each run is scaled to the speed of "
    "the quickest, by the scopes whose undisturbed calls take as long as before."
)


def compare_runs(before: Sequence[Run], after: Sequence[Run], selection: Selection) -> Comparison:
    runs = [*before, *after]
    sweeps = [run for run in runs if isinstance(run, Sweep)]
    profiles = [run for run in runs if isinstance(run, Profile)]
    if sweeps and profiles:
        raise ValueError("benchmark results cannot be compared with profiles: give one kind")
    warnings = [warning for run in runs for warning in run.warnings]
    notes = []
    if sweeps:
        if selection.per not in (None, "call") or selection.step or selection.by != "path":
            raise ValueError("benchmark results are compared per call and by path only")
        sides = sweeps[: len(before)], sweeps[len(before) :]
        axes = matching_axes(sides)
        cells = [named_cells(sweep, axes) for sweep in sweeps]
        by_mean = with_rare_costs(cells[: len(before)], cells[len(before) :])
        per, figures = "call", [dict(sweep_figures(run, by_mean)) for run in cells]
        if by_mean:
            where = f" of {'; '.join(by_mean)}" * any(by_mean)
            notes.append(f"The times{where} are means, since medians would hide a rare cost.")
        warnings += differences(sides, axes)
    else:
        steps = [steps_of(profile, selection.step) for profile in profiles]
        per = selection.per or ("step" if all(steps) else "call")
        if per == "step" and not all(steps):
            raise ValueError("a run marks no steps: name a scope with --step, or use --per call")
        figures = [
            profile_figures(profile, per, count, selection)
            for profile, count in zip(profiles, steps, strict=True)
        ]
    old, new = figures[: len(before)], figures[len(before) :]
    changes = with_yardsticks(changes_of(old, new, selection), old, new, selection)
    if any(isinstance(run, Sweep) and (run.warnings or run.interrupted) for run in after):
        changes = tuple(map(_unless_skipped, changes))
    scopes = [change for change in changes if change.parts]
    if selection.match and not scopes:
        raise ValueError(f"there is nothing to compare: no scope contains {selection.match!r}")
    if any(not run.wall_ns for run in profiles):
        raise ValueError("there is nothing to compare: a run is empty, as with profiling off")
    if all(change.ratio is None for change in scopes or changes):
        warnings.append("The two sides have no scope in common.")
    count = _count_sweeps if sweeps else len
    samples = count(old), count(new)
    if min(samples) < 2:
        notes += [_ONE_RUN] * (not selection.lone_run)
    elif any(change.verdict == "unknown" for change in changes):
        notes.append(_UNKNOWN)
    if scaled := [change._cell or "" for change in changes if change._is_scaled]:
        notes.append(_SCALED.format(f" of {'; '.join(scaled)}" * any(scaled)))
    distinct, filters = tuple(dict.fromkeys(warnings)), selection.described()
    return Comparison(changes, per, "run", samples, tuple(notes), distinct, _filters=filters)


def _unless_skipped(change: Change) -> Change:
    """A cell that a sweep could not measure has not been taken out."""
    is_missing = not change.parts and change.verdict == "vanished"
    return replace(change, verdict="unknown") if is_missing else change


def _count_sweeps(side: Sequence[Mapping[Key, Figure]]) -> int:
    """Sweeps of different cells, such as one for each model, do not repeat each other."""
    return max(Counter(key for run in side for key in run).values())
