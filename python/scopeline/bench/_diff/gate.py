"""Holds a comparison of runs against a limit."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scopeline._report.formatting import duration
from scopeline.bench._comparison import (
    Change,
    Comparison,
    Gate,
    label_of,
    moved_by_itself,
    percent_change,
)
from scopeline.bench._statistics import MOST_RUNS

_LEAST_ROOM = 0.05  # between the limit and what a pass rules out
_SMALL = 0.01
_NAMED = 3
_WORTH_NAMING = 0.2  # of the largest cause


def gated(comparison: Comparison, limit: float, *, scopes: bool = True) -> Comparison:
    """With its gate. Only the wholes are held to the limit, unless `scopes`."""
    over = [
        change
        for change in comparison.changes
        if _is_over(change, limit) and (scopes or not change.parts)
    ]
    own = moved_by_itself(comparison)
    over.sort(key=lambda change: (bool(change.parts), -own[change]))
    proven = [change for change in over if change.verdict == "slower"]
    unproven = [change for change in over if change.verdict != "slower"]
    unbounded = [one for one in comparison.changes if _may_hide_a_regression(one, limit)]
    skipped = [
        one for one in comparison.changes if (one.verdict, one.after_ns) == ("unknown", None)
    ]
    by = f"{100 * limit:g}%"
    if proven:
        gate = Gate(limit, "failed", f"slower by over {by}: {_named(proven, own)}")
    elif skipped:
        cells = "; ".join(one._cell or "" for one in skipped[:_NAMED])
        gate = Gate(limit, "cannot tell", f"the later side skipped or never reached {cells}")
    elif unproven:
        remedy = _remedy(min(change._runs_needed or MOST_RUNS for change in unproven), scopes)
        if all(change._share < _SMALL for change in unproven):
            remedy += f". To leave out scopes as small, give --ignore-under {_SMALL:.0%}"
        text = f"over {by}, but it may be noise: {_named(unproven, own)}. {remedy}"
        gate = Gate(limit, "cannot tell", text)
    elif unbounded:
        widest = max(unbounded, key=lambda whole: whole._likely_most or 0)
        most = f"{widest._cell or ''} {label_of(widest)} {percent_change(widest._likely_most or 0)}"
        needed = _runs_to_bound(widest, limit, min(comparison._samples)) if scopes else MOST_RUNS
        text = f"the runs vary too much to rule out {most.lstrip()}. {_remedy(needed, scopes)}"
        gate = Gate(limit, "cannot tell", text)
    else:
        gate = Gate(limit, "passed", f"nothing is slower by over {by}")
    doubtful = {*unproven, *unbounded}
    changes = (
        replace(change, verdict="unknown") if change in doubtful else change
        for change in comparison.changes
    )
    return replace(comparison, changes=tuple(changes), _gate=gate)


def _to_rule_out(limit: float) -> float:
    return 1 + limit + max(limit, _LEAST_ROOM)


def _is_over(change: Change, limit: float) -> bool:
    return round((change.ratio or 0) - 1, 9) > limit


def _may_hide_a_regression(change: Change, limit: float) -> bool:
    """A whole may be under the limit by luck. Its plain times or its scaled ones must deny it."""
    if change._likely_most is None or _is_over(change, limit):
        return False
    return all(
        _is_over(one, limit) or (one._likely_most or math.inf) > _to_rule_out(limit)
        for one in (change, change._at_one_speed or change)
    )


def _runs_to_bound(whole: Change, limit: float, runs: int) -> int:
    """An interval narrows with the root of their number."""
    reach, room = (
        math.log(most / (whole.ratio or 1))
        for most in (whole._likely_most or 1, _to_rule_out(limit))
    )
    return min(max(math.ceil(runs * (reach / room) ** 2), runs + 1), MOST_RUNS)


def _remedy(needed: int, has_two_sides: bool) -> str:
    if needed < MOST_RUNS:
        runs = f"about {needed} runs"
        return f"It needs {runs} a side" if has_two_sides else f"Save {runs} as the baseline"
    if has_two_sides:
        return f"It needs over {MOST_RUNS} runs a side, or a quieter machine"
    return "Save the baseline on a quieter machine"


def _named(changes: Sequence[Change], own: dict[Change, float]) -> str:
    # Without the ancestors of a slow scope, which only repeat it.
    most = max((own[change] for change in changes if change.parts), default=0)
    above = {
        (one._cell, one.parts[:depth]) for one in changes for depth in range(1, len(one.parts))
    }
    changes = [
        change
        for change in changes
        if (change._cell, change.parts) not in above or own[change] >= _WORTH_NAMING * most
    ]
    names = [
        f"{change._cell or ''} {_with_figure(change)}{_causes(change, own)}".lstrip()
        for change in changes[:_NAMED]
    ]
    return ", ".join(names) + f" and {len(changes) - _NAMED:,} more" * (len(changes) > _NAMED)


def _with_figure(change: Change) -> str:
    return f"{label_of(change)} {percent_change(change.ratio) if change.ratio else change.verdict}"


def _causes(whole: Change, own: dict[Change, float]) -> str:
    """Where a whole's added time went. That may be a new scope, or none."""
    inside = [one for one in own if (one._cell, one._device) == (whole._cell, whole._device)]
    if whole.parts or len(inside) < 2:
        return ""
    largest = sorted(inside, key=lambda one: -own[one])[:_NAMED]
    places = [
        f"{duration(own[one])} more "
        + (f"in {one.path}" if one.parts else "outside the scopes")
        + ", which is new" * (one.verdict == "new")
        for one in largest
        if own[one] >= _WORTH_NAMING * own[largest[0]] > 0
    ]
    gone = min(inside, key=own.__getitem__)
    if places and gone.verdict == "vanished" and -own[gone] >= _WORTH_NAMING * own[largest[0]]:
        places.append(f"{duration(-own[gone])} less in {gone.path}, which is gone")
    return f" ({'; '.join(places)})" if places else ""
