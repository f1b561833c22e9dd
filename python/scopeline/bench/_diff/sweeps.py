"""The figures of benchmark results, whose cells are matched by what tells them apart."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence

from scopeline.bench._diff.changes import Figure, Key
from scopeline.bench._measurement import Measurement, Value, coordinates, key_values
from scopeline.bench._results import Sweep

Cells = dict[str, Measurement]

_MANY_RUNS = 6
_MARGIN, _MARGIN_OF_FEW = 1.03, 1.25


def matching_axes(sides: Sequence[Sequence[Sweep]]) -> list[str]:
    """What tells cells apart. The rest may differ between sides, as when back ends are compared."""
    places = [[place_of(sweep, cell) for sweep in side for cell in sweep] for side in sides]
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


def place_of(sweep: Sweep, cell: Measurement) -> dict[str, Value]:
    """All that says what was timed, and how."""
    settings = {key: value for key, value in cell.settings.items() if key != "seconds"}
    place = {"name": sweep.name, **settings, **coordinates(cell)}
    return {  # pandas may have rewritten 2 as 2.0
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in place.items()
    }


def named_cells(sweep: Sweep, axes: Sequence[str]) -> Cells:
    seen, cells = Counter[str](), Cells()
    for cell in sweep:
        place = place_of(sweep, cell)
        name = key_values({key: place.get(key) for key in axes})
        seen[name] += 1
        if seen[name] > 1:  # values can be spelled alike, as lambdas are
            name = f"{name} ({seen[name]})".lstrip()
        cells[name] = cell
    return cells


def with_rare_costs(before: Sequence[Cells], after: Sequence[Cells]) -> list[str]:
    """The cells whose medians hide a change: in each run of one side, the mean is further off."""
    found = []
    for name in dict.fromkeys(name for run in before for name in run):
        old, new = ([run[name] for run in side if name in run] for side in (before, after))
        if not new:
            continue
        margin = _MARGIN if len(old) + len(new) >= _MANY_RUNS else _MARGIN_OF_FEW
        old_tails, new_tails = (
            [one.mean_ns / one.median_ns for one in side] for side in (old, new)
        )
        has_come = min(new_tails) > margin * max(old_tails)
        has_gone = min(old_tails) > margin * max(new_tails)
        is_quicker = max(one.mean_ns for one in new) * margin < min(one.mean_ns for one in old)
        if has_come or (has_gone and is_quicker):
            found.append(name)
    return found


def sweep_figures(cells: Cells, by_mean: Container[str]) -> Iterator[tuple[Key, Figure]]:
    for name, cell in cells.items():
        device = "gpu" if cell.settings.get("device") == "cuda" else "cpu"
        whole = cell.mean_ns if name in by_mean else cell.median_ns  # which a stall does not move
        quickest = min(cell.low_ns, whole)
        yield (name, (), device), Figure(whole, 1, 1, whole, quickest, cell.loop_ns or 0)
        for scope in cell.scopes:
            share = scope.percent / 100
            per_call = share / (scope.calls or 1)
            figure = Figure(
                share * whole, scope.calls, share, per_call * whole, per_call * quickest
            )
            yield (name, scope.parts, device), figure


def differences(sides: Sequence[Sequence[Sweep]], axes: Sequence[str]) -> Iterator[str]:
    before, after = (_conditions(side) for side in sides)
    for key in before:
        if key in after and key not in axes and before[key] != after[key]:
            old, new = (", ".join(sorted(map(str, side[key]))) for side in (before, after))
            yield f"The sides differ in {key}: {old} before, and {new} after."


def _conditions(side: Sequence[Sweep]) -> dict[str, set[Value]]:
    conditions: dict[str, set[Value]] = {}
    for sweep in side:
        for cell in sweep:
            for key, value in {**sweep.machine, **place_of(sweep, cell)}.items():
                conditions.setdefault(key, set()).add(value)
    return conditions
