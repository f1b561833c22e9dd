"""Compares saved runs. Calls within a run share its luck, so the run is the sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from scopeline import Profile
from scopeline.bench._comparison import FALSE_ALARM_RATE, Change, Comparison, verdict_of
from scopeline.bench._results import Sweep, Value, coordinates, spelled
from scopeline.bench._runs import Run
from scopeline.bench._statistics import ratio_interval
from scopeline.bench._tree import Parts, tree_order

Key = tuple[str | None, Parts, str]  # cell, path and device

_ONE_RUN = (
    "With one run on a side, significance is unknown: identical code can differ by over 10% "
    "between processes. Give a folder of several runs for each side."
)


@dataclass(frozen=True)
class Selection:
    per: str | None = None  # by default a step if every run has steps, or else a call
    step: str | None = None  # the scope whose calls are the steps
    by: str = "path"
    match: str = ""
    least_share: float = 0.0


@dataclass(frozen=True)
class _Figure:
    ns: float
    calls: float
    share: float  # of its run or cell


def diff(before: Sequence[Run], after: Sequence[Run], selection: Selection) -> Comparison:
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
        axes = _axes(sides)
        per, figures = "call", [dict(_of_sweep(sweep, axes)) for sweep in sweeps]
        warnings += _differences(sides, axes)
    else:
        steps = [_steps(profile, selection.step) for profile in profiles]
        per = selection.per or ("step" if all(steps) else "call")
        if per == "step" and not all(steps):
            raise ValueError("a run marks no steps: name a scope with --step, or use --per call")
        figures = [
            _of_profile(profile, per, count, selection)
            for profile, count in zip(profiles, steps, strict=True)
        ]
    changes = _changes(figures[: len(before)], figures[len(before) :], selection)
    if not changes:
        raise ValueError("there is nothing to compare: no scope was recorded, or none is selected")
    if all(change.ratio is None for change in changes):
        warnings.append("The two sides have no scope in common.")
    notes = (_ONE_RUN,) * (min(len(before), len(after)) < 2)
    samples = len(before), len(after)
    return Comparison(changes, per, "run", samples, notes, tuple(dict.fromkeys(warnings)))


def _marked_steps(profile: Profile) -> tuple[int, int]:
    """Their number and their total time, over all ranks."""
    lengths = [duration for _, _, duration, _ in profile._data.steps]
    return len(lengths), sum(lengths)


def _steps(profile: Profile, scope: str | None) -> int:
    if scope is None:
        return _marked_steps(profile)[0]
    hosts = profile.rows(device="cpu")
    calls = sum(row.calls for row in hosts if scope in (row.path, row.name))
    if not calls:
        raise ValueError(f"a run has no finished call of {scope!r} to count as a step")
    return calls


def _of_profile(profile: Profile, per: str, steps: int, selection: Selection) -> dict[Key, _Figure]:
    units, wall = steps if per == "step" else 1, profile.wall_ns or 1
    figures: dict[Key, _Figure] = {}
    if per == "run":
        figures[None, (), "cpu"] = _Figure(profile.wall_ns, 1, 1)
    elif per == "step" and selection.step is None:
        figures[None, (), "cpu"] = _Figure(_marked_steps(profile)[1] / steps, 1, 1)
    for row in profile.rows(selection.by):
        calls = row.calls + row.open
        mean = row.total_ns / (calls or 1) if row.mean_ns is None else row.mean_ns
        times = [(row.device, mean, row.total_ns)]
        if row.gpu and row.gpu_ns is not None and row.device == "cpu":
            times.append(("gpu", row.gpu.mean_ns, row.gpu_ns))
        for device, mean, total in times:
            time = mean if per == "call" else total / units
            figures[None, row.parts, device] = _Figure(time, calls / units, total / wall)
    return figures


def _axes(sides: Sequence[Sequence[Sweep]]) -> list[str]:
    """What tells cells apart. The rest may differ between sides, as when back ends are compared."""
    places = [[coordinates(cell) for sweep in side for cell in sweep] for side in sides]
    keys = dict.fromkeys(key for side in places for place in side for key in place)
    return [key for key in keys if any(len({at.get(key) for at in side}) > 1 for side in places)]


def _of_sweep(sweep: Sweep, axes: Sequence[str]) -> Iterator[tuple[Key, _Figure]]:
    for cell in sweep:
        name = spelled({key: coordinates(cell).get(key) for key in axes})
        device = "gpu" if cell.settings.get("device") == "cuda" else "cpu"
        yield (name, (), device), _Figure(cell.median_ns, 1, 1)
        for scope in cell.scopes:
            share = scope.percent / 100  # of the median, which a stall does not move as a mean
            yield (name, scope.parts, device), _Figure(share * cell.median_ns, scope.calls, share)


def _differences(sides: Sequence[Sequence[Sweep]], axes: Sequence[str]) -> Iterator[str]:
    before, after = (_conditions(side) for side in sides)
    for key in before:
        if key in after and key not in (*axes, "seconds") and before[key] != after[key]:
            old, new = (", ".join(sorted(map(str, side[key]))) for side in (before, after))
            yield f"The sides differ in {key}: {old} before, and {new} after."


def _conditions(side: Sequence[Sweep]) -> dict[str, set[Value]]:
    conditions: dict[str, set[Value]] = {}
    for sweep in side:
        for cell in sweep:
            known = {"name": sweep.name, **sweep.machine, **cell.settings, **coordinates(cell)}
            for key, value in known.items():
                conditions.setdefault(key, set()).add(value)
    return conditions


def _changes(
    before: Sequence[Mapping[Key, _Figure]],
    after: Sequence[Mapping[Key, _Figure]],
    selection: Selection,
) -> tuple[Change, ...]:
    found: dict[Key, tuple[list[_Figure], list[_Figure]]] = {}
    for side, runs in enumerate((before, after)):
        for run in runs:
            for key, figure in run.items():
                found.setdefault(key, ([], []))[side].append(figure)
    chosen = {
        key: sides
        for key, sides in found.items()
        if selection.match in "/".join(key[1])
        and max(figure.share for side in sides for figure in side) >= selection.least_share
    }
    alpha = FALSE_ALARM_RATE / max(1, sum(all(sides) for sides in chosen.values()))
    order = tree_order((cell or "", *parts) for cell, parts, _ in chosen)
    places = {path: place for place, path in enumerate(order)}
    keys = sorted(chosen, key=lambda key: (places[key[0] or "", *key[1]], key[2]))
    return tuple(_change(key, *chosen[key], alpha) for key in keys)


def _change(key: Key, before: list[_Figure], after: list[_Figure], alpha: float) -> Change:
    cell, parts, device = key
    old, new = ([figure.ns for figure in side] for side in (before, after))
    before_ns, after_ns = _typical(old), _typical(new)
    testable = min(len(old), len(new)) > 1 and min(old + new) > 0
    interval = ratio_interval(old, new, alpha) if testable else None
    return Change(
        parts,
        device,
        cell,
        "new" if not before else "vanished" if not after else verdict_of(interval, 0),
        before_ns=before_ns,
        after_ns=after_ns,
        before_calls=fmean(figure.calls for figure in before) if before else None,
        after_calls=fmean(figure.calls for figure in after) if after else None,
        ratio=after_ns / before_ns if before_ns and after_ns is not None else None,
        low=interval[0] if interval else None,
        high=interval[1] if interval else None,
    )


def _typical(times: Sequence[float]) -> float | None:
    if len(set(times)) < 2:
        return float(times[0]) if times else None  # exactly, which logarithms would not keep
    return geometric_mean(times) if min(times) > 0 else fmean(times)
