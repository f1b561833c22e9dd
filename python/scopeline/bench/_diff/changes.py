"""Judges the figures of two sides' runs, scope by scope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from scopeline.bench._comparison import FALSE_ALARM_RATE, Change, judged
from scopeline.bench._measurement import Parts, tree_order
from scopeline.bench._statistics import ratio_interval

Key = tuple[str | None, Parts, str]  # cell, path and device


@dataclass(frozen=True)
class Selection:
    per: str | None = None  # by default a step if every run has steps, or else a call
    step: str | None = None  # the scope whose calls are the steps
    by: str = "path"
    match: str = ""
    least_share: float = 0.0


@dataclass(frozen=True)
class Figure:
    ns: float
    calls: float | None
    share: float  # of its run or cell


def changes_of(
    before: Sequence[Mapping[Key, Figure]],
    after: Sequence[Mapping[Key, Figure]],
    selection: Selection,
) -> tuple[Change, ...]:
    found: dict[Key, tuple[list[Figure], list[Figure]]] = {}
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


def _change(key: Key, before: list[Figure], after: list[Figure], alpha: float) -> Change:
    cell, parts, device = key
    old, new = ([figure.ns for figure in side] for side in (before, after))
    before_ns, after_ns = _typical(old), _typical(new)
    testable = min(len(old), len(new)) > 1 and min(old + new) > 0
    if len(set(old)) == len(set(new)) == 1 and before_ns != after_ns:
        testable = False  # with no spread to go by, any difference would be significant
    ratio = after_ns / before_ns if before_ns and after_ns is not None else None
    calls = _mean_calls(before), _mean_calls(after)
    change = Change(parts, device, cell, "unknown", before_ns, after_ns, *calls, ratio)
    return judged(change, ratio_interval(old, new, alpha) if testable else None, 0)


def _mean_calls(side: Sequence[Figure]) -> float | None:
    known = [figure.calls for figure in side if figure.calls is not None]
    return fmean(known) if known else None


def _typical(times: Sequence[float]) -> float | None:
    if len(set(times)) < 2:
        return float(times[0]) if times else None  # exactly, which logarithms would not keep
    return geometric_mean(times) if min(times) > 0 else fmean(times)
