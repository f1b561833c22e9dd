"""Compares saved runs. Calls within a run share its luck, so the run is the sample."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from scopeline import Profile
from scopeline._selection import make_query
from scopeline.bench._comparison import FALSE_ALARM_RATE, Change, Comparison, verdict_of
from scopeline.bench._results import Measurement, Sweep, Value, coordinates, spelled
from scopeline.bench._runs import Run
from scopeline.bench._statistics import ratio_interval
from scopeline.bench._tree import Parts, tree_order

Key = tuple[str | None, Parts, str]  # cell, path and device

_ONE_RUN = (
    "With one run on a side, significance is unknown: identical code can differ by over 10% "
    "between processes. Give a folder of several runs for each side."
)
_NO_SPREAD = (
    "unknown: it is in too few runs, or its time is zero, or its runs agree exactly, as copies "
    "and coarse clocks do."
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
    calls: float | None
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
    old, new = figures[: len(before)], figures[len(before) :]
    changes = _changes(old, new, selection)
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


def _count_sweeps(side: Sequence[Mapping[Key, _Figure]]) -> int:
    """Sweeps of different cells, such as one for each model, do not repeat each other."""
    return max(Counter(key for run in side for key in run).values())


def _marked_steps(profile: Profile) -> tuple[int, int]:
    """Their number and their total time, over all ranks."""
    series = profile._data.step_series(1)
    return sum(one["steps"] for one in series), sum(one["total_ns"] for one in series)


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
    in_steps = None
    if per == "run":
        figures[None, (), "cpu"] = _Figure(profile.wall_ns, 1, 1)
    elif per == "step" and selection.step is None:
        figures[None, (), "cpu"] = _Figure(_marked_steps(profile)[1] / steps, 1, 1)
        in_steps = _times_in_steps(profile, selection.by)
    for row in profile.rows(selection.by):
        inside = row.total_ns if in_steps is None else in_steps.get((row.path, row.device))
        if inside is None:
            continue
        if inside < row.total_ns:  # it also ran after the last step; only its time can be parted
            figures[None, row.parts, row.device] = _Figure(inside / steps, None, inside / wall)
            continue
        calls = row.calls + row.open
        mean = row.total_ns / (calls or 1) if row.mean_ns is None else row.mean_ns
        times = [(row.device, mean, row.total_ns)]
        if row.gpu and row.gpu_ns is not None and row.device == "cpu":
            times.append(("gpu", row.gpu.mean_ns, row.gpu_ns))
        for device, mean, total in times:
            time = mean if per == "call" else total / units
            figures[None, row.parts, device] = _Figure(time, calls / units, total / wall)
    return figures


def _times_in_steps(profile: Profile, by: str) -> dict[tuple[str, str], int]:
    """By a row's path and device. What ran only after the last step has none."""
    # Grouped by name, each is given under one of its paths.
    names = {row.path: row.name for row in profile.rows()} if by == "name" else {}
    return {
        (names.get(row["path"], row["path"]), row["device"]): row["total_ns"]
        for row in profile._data.scopes_in_steps(make_query(by, None))
    }


def _axes(sides: Sequence[Sequence[Sweep]]) -> list[str]:
    """What tells cells apart. The rest may differ between sides, as when back ends are compared."""
    places = [[_place(sweep, cell) for sweep in side for cell in sweep] for side in sides]
    keys = dict.fromkeys(key for side in places for place in side for key in place)
    axes = [key for key in keys if any(len({at.get(key) for at in side}) > 1 for side in places)]

    def count(axes: Sequence[str]) -> list[int]:
        return [len({tuple(map(at.get, axes)) for at in side}) for side in places]

    # A setting that follows from the rest, as a model's sizes do from its name, adds nothing.
    own = {key for side in sides for sweep in side for cell in sweep for key in coordinates(cell)}
    for key in reversed([key for key in axes if key not in own]):
        if count(fewer := [axis for axis in axes if axis != key]) == count(axes):
            axes = fewer
    return axes


def _place(sweep: Sweep, cell: Measurement) -> dict[str, Value]:
    """All that says what was timed, and how."""
    settings = {key: value for key, value in cell.settings.items() if key != "seconds"}
    place = {"name": sweep.name, **settings, **coordinates(cell)}
    return {  # pandas may have rewritten 2 as 2.0
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in place.items()
    }


def _of_sweep(sweep: Sweep, axes: Sequence[str]) -> Iterator[tuple[Key, _Figure]]:
    seen = Counter[str]()
    for cell in sweep:
        place = _place(sweep, cell)
        name = spelled({key: place.get(key) for key in axes})
        seen[name] += 1
        if seen[name] > 1:  # values can be spelled alike, as lambdas are
            name = f"{name} ({seen[name]})".lstrip()
        device = "gpu" if cell.settings.get("device") == "cuda" else "cpu"
        yield (name, (), device), _Figure(cell.median_ns, 1, 1)
        for scope in cell.scopes:
            share = scope.percent / 100  # of the median, which a stall does not move as a mean
            yield (name, scope.parts, device), _Figure(share * cell.median_ns, scope.calls, share)


def _differences(sides: Sequence[Sequence[Sweep]], axes: Sequence[str]) -> Iterator[str]:
    before, after = (_conditions(side) for side in sides)
    for key in before:
        if key in after and key not in axes and before[key] != after[key]:
            old, new = (", ".join(sorted(map(str, side[key]))) for side in (before, after))
            yield f"The sides differ in {key}: {old} before, and {new} after."


def _conditions(side: Sequence[Sweep]) -> dict[str, set[Value]]:
    conditions: dict[str, set[Value]] = {}
    for sweep in side:
        for cell in sweep:
            for key, value in {**sweep.machine, **_place(sweep, cell)}.items():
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
    if len(set(old)) == len(set(new)) == 1 and before_ns != after_ns:
        testable = False  # with no spread to go by, any difference would be significant
    interval = ratio_interval(old, new, alpha) if testable else None
    return Change(
        parts,
        device,
        cell,
        "new" if not before else "vanished" if not after else verdict_of(interval, 0),
        before_ns=before_ns,
        after_ns=after_ns,
        before_calls=_mean_calls(before),
        after_calls=_mean_calls(after),
        ratio=after_ns / before_ns if before_ns and after_ns is not None else None,
        low=interval[0] if interval else None,
        high=interval[1] if interval else None,
    )


def _mean_calls(side: Sequence[_Figure]) -> float | None:
    known = [figure.calls for figure in side if figure.calls is not None]
    return fmean(known) if known else None


def _typical(times: Sequence[float]) -> float | None:
    if len(set(times)) < 2:
        return float(times[0]) if times else None  # exactly, which logarithms would not keep
    return geometric_mean(times) if min(times) > 0 else fmean(times)
