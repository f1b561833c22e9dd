"""Judges the figures of two sides' runs, scope by scope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

from scopeline.bench._comparison import FALSE_ALARM_RATE, Change, judged, unless_too_large
from scopeline.bench._measurement import Parts, tree_order
from scopeline.bench._statistics import ratio_interval, runs_needed

Key = tuple[str | None, Parts, str]  # cell, path and device


@dataclass(frozen=True)
class Selection:
    per: str | None = None  # by default a step if every run has steps, or else a call
    step: str | None = None  # the scope whose calls are the steps
    by: str = "path"
    match: str = ""
    least_share: float = 0.0
    lone_run: bool = False  # judges one run after by the spread of those before

    def described(self) -> tuple[str, ...]:
        filters = {
            f'Only scopes that contain "{self.match}".': self.match,
            f"Only scopes that take {100 * self.least_share:g}% of some run.": self.least_share,
            "Scopes are matched by name.": self.by == "name",
            f'A step is a call of "{self.step}".': self.step,
        }
        return tuple(text for text, applies in filters.items() if applies)


@dataclass(frozen=True)
class Figure:
    ns: float
    calls: float | None
    share: float  # of its run or cell
    call_ns: float = 0  # of its mean call and its quickest, where both are known
    quickest_ns: float = 0
    loop_ns: float = 0  # the machine's speed, if it was measured


Side = Sequence[Mapping[Key, Figure]]

_MISS_RATE = 0.05
_ABSENT = Figure(0, 0, 0)


def changes_of(before: Side, after: Side, selection: Selection) -> tuple[Change, ...]:
    keys = dict.fromkeys(key for run in (*before, *after) for key in run)
    found = {key: (_figures(key, before), _figures(key, after)) for key in keys}
    chosen = {
        key: (old, new)
        for key, (old, new) in found.items()
        if not key[1]
        or (
            selection.match in "/".join(key[1])
            and max(figure.share for figure in old + new) >= selection.least_share
        )
    }
    # The wholes get half of the rate, so that a thousand scopes do not blunt their test.
    tested = [bool(key[1]) for key, sides in chosen.items() if all(sides)]
    rate = FALSE_ALARM_RATE / max(1, len(set(tested)))
    alphas = {is_scope: rate / max(1, tested.count(is_scope)) for is_scope in (False, True)}
    order = tree_order((cell or "", *parts) for cell, parts, _ in chosen)
    places = {path: place for place, path in enumerate(order)}
    return tuple(
        _change(key, *chosen[key], alphas[bool(key[1])], selection.lone_run)
        for key in sorted(chosen, key=lambda key: (places[key[0] or "", *key[1]], key[2]))
    )


def _figures(key: Key, side: Side) -> list[Figure]:
    """A run without the scope spent nothing in it. One without its cell says nothing."""
    cell, _, device = key
    if not any(key in run for run in side):
        return []
    return [run.get(key, _ABSENT) for run in side if cell is None or (cell, (), device) in run]


def _change(
    key: Key, before: list[Figure], after: list[Figure], alpha: float, lone_run: bool
) -> Change:
    cell, parts, device = key
    old, new = ([figure.ns for figure in side] for side in (before, after))
    has_zeros = min(old + new) <= 0
    before_ns, after_ns = _typical(old, has_zeros), _typical(new, has_zeros)
    ratio = after_ns / before_ns if before_ns and after_ns is not None else None
    calls = _mean_calls(before), _mean_calls(after)
    change = Change(parts, device, cell, "unknown", before_ns, after_ns, *calls, ratio)
    change = replace(change, _share=max(figure.share for figure in before + after))
    if ratio is None:
        return judged(change, None, 0)
    has_spread = len(old) > 1 and (len(new) > 1 or lone_run)
    change = judged(change, ratio_interval(old, new, alpha) if has_spread else None, 0)
    if change.verdict != "slower" and ratio > 1:
        change = replace(change, _runs_needed=runs_needed(old, new, alpha, lone_run))
    if has_spread and not parts and (likely := ratio_interval(old, new, 2 * _MISS_RATE)):
        change = replace(change, _likely_most=likely[1])
    return unless_too_large(change, ratio)


def _mean_calls(side: Sequence[Figure]) -> float | None:
    known = [figure.calls for figure in side if figure.calls is not None]
    return fmean(known) if len(known) == len(side) > 0 else None


def _typical(times: Sequence[float], has_zeros: bool) -> float | None:
    if len(set(times)) < 2:
        return float(times[0]) if times else None  # exactly, which logarithms would not keep
    return fmean(times) if has_zeros else geometric_mean(times)
