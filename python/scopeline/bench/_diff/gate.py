"""Holds a comparison of runs against a limit."""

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

_NAMED = 3
_WORTH_NAMING = 0.2  # of the largest cause


def gated(comparison: Comparison, limit: float, *, scopes: bool = True) -> Comparison:
    """With its gate. Only the wholes are held to the limit, unless `scopes`."""
    over = [
        change
        for change in comparison.changes
        if round((change.ratio or 0) - 1, 9) > limit and (scopes or not change.parts)
    ]
    own = moved_by_itself(comparison)
    over.sort(key=lambda change: (bool(change.parts), -own[change]))
    proven = [change for change in over if change.verdict == "slower"]
    unproven = [change for change in over if change.verdict != "slower"]
    by = f"{100 * limit:g}%"
    if proven:
        gate = Gate(limit, "failed", f"slower by over {by}: {_named(proven, own)}")
    elif unproven:
        needed = min(change._runs_needed or MOST_RUNS for change in unproven)
        runs = f"{'about' if needed < MOST_RUNS else 'over'} {needed} runs"
        remedy = f"It needs {runs} a side" if scopes else f"Save {runs} as the baseline"
        if needed >= MOST_RUNS:
            remedy += ", or a quieter machine" if scopes else ", or save it on a quieter machine"
        text = f"over {by}, but it may be noise: {_named(unproven, own)}. {remedy}"
        gate = Gate(limit, "cannot tell", text)
    else:
        gate = Gate(limit, "passed", f"nothing is slower by over {by}")
    doubtful = set(unproven)
    changes = (
        replace(change, verdict="unknown") if change in doubtful else change
        for change in comparison.changes
    )
    return replace(comparison, changes=tuple(changes), _gate=gate)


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
    return f" ({'; '.join(places)})" if places else ""
