"""Compares saved runs. Calls within a run share its luck, so the run is the sample."""

from collections import Counter
from collections.abc import Mapping, Sequence

from scopeline import Profile
from scopeline.bench._comparison import Comparison
from scopeline.bench._diff.changes import Figure, Key, Selection, changes_of
from scopeline.bench._diff.profiles import profile_figures, steps_of
from scopeline.bench._diff.runs import Run
from scopeline.bench._diff.sweeps import differences, matching_axes, sweep_figures
from scopeline.bench._results import Sweep

_ONE_RUN = (
    "With one run on a side, significance is unknown: identical code can differ by over 10% "
    "between processes. Give a folder of several runs for each side."
)
_NO_SPREAD = (
    "unknown: it is in too few runs, or its time is zero, or its runs agree exactly, as copies "
    "and coarse clocks do."
)


def compare_runs(before: Sequence[Run], after: Sequence[Run], selection: Selection) -> Comparison:
    runs = [*before, *after]
    sweeps = [run for run in runs if isinstance(run, Sweep)]
    profiles = [run for run in runs if isinstance(run, Profile)]
    if sweeps and profiles:
        raise ValueError("benchmark results cannot be compared with profiles: give one kind")
    warnings = [warning for run in runs for warning in run.warnings]
    if sweeps:
        if selection.per not in (None, "call") or selection.step or selection.by != "path":
            raise ValueError("benchmark results are compared per call and by path only")
        sides = sweeps[: len(before)], sweeps[len(before) :]
        axes = matching_axes(sides)
        per, figures = "call", [dict(sweep_figures(sweep, axes)) for sweep in sweeps]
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
    changes = changes_of(old, new, selection)
    if not changes:
        raise ValueError("there is nothing to compare: no scope was recorded, or none is selected")
    if all(change.ratio is None for change in changes):
        warnings.append("The two sides have no scope in common.")
    count = _count_sweeps if sweeps else len
    samples = count(old), count(new)
    notes = (_ONE_RUN,) * (min(samples) < 2)
    if min(samples) > 1 and any(change.verdict == "unknown" for change in changes):
        notes = (_NO_SPREAD,)
    return Comparison(changes, per, "run", samples, notes, tuple(dict.fromkeys(warnings)))


def _count_sweeps(side: Sequence[Mapping[Key, Figure]]) -> int:
    """Sweeps of different cells, such as one for each model, do not repeat each other."""
    return max(Counter(key for run in side for key in run).values())
