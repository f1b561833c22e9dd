"""The page of a comparison, coloured by change."""

import math
from collections.abc import Sequence

from scopeline._report.formatting import duration
from scopeline._report.html.budget import FILE
from scopeline._report.html.icicle import Icicle, Piece, icicle
from scopeline._report.html.page import render
from scopeline.bench._comparison import (
    Change,
    Comparison,
    is_per_own_call,
    largest_changes,
    largest_movers,
    moved_by_itself,
    notes_of,
    percent_change,
    summary_of,
)

_LEVELS = 16
_MOVERS = 6
_NARROWEST_SCALE, _WIDEST_SCALE = 1.1, 4


def comparison_page(comparison: Comparison) -> str:
    changes, _ = largest_changes(comparison, FILE.table_rows)
    hidden = len(comparison.changes) - len(changes)
    ratios = (abs(math.log(change.ratio)) for change in changes if change.ratio)
    reach = min(max(math.log(_NARROWEST_SCALE), *ratios, 0), math.log(_WIDEST_SCALE)) * 1.1

    def position(ratio: float) -> float:
        """On a scale where twice as slow is as far from the middle as twice as fast."""
        return round(50 + 50 * max(-1, min(math.log(ratio or 1e-9) / reach, 1)), 2)

    both_sides = [change for change in changes if change.ratio is not None]
    wholes = [change for change in changes if not change.parts]
    return render(
        "comparison.html",
        "static.js",
        title="Before and after",
        comparison=comparison,
        summary=summary_of(comparison),
        whole=wholes[0] if len(wholes) == 1 else None,
        whole_per="run" if is_per_own_call(comparison) else comparison._per,
        movers=largest_movers(moved_by_itself(comparison), _MOVERS),
        changes=changes,
        thinned=[f"{hidden:,} scopes that moved less are not shown."] * (hidden > 0),
        icicle=_icicle(comparison),
        notes=notes_of(comparison),
        has_calls=any(change.before_calls != change.after_calls for change in both_sides),
        position=position,
        percent_change=percent_change,
        style_of=_style_of,
    )


def _style_of(change: Change) -> str:
    """A change of unknown significance gets a paler colour."""
    if change.verdict != "unknown" or change.ratio is None or abs(change.ratio - 1) < 0.01:
        return change.verdict
    return f"maybe {'slower' if change.ratio > 1 else 'faster'}"


def _icicle(comparison: Comparison) -> Icicle | None:
    """Only of one tree, whose times nest. A scope's mean call is no part of its parent's."""
    cells = {change._cell for change in comparison.changes}
    changes = [each for each in comparison.changes if each._device == comparison.changes[0]._device]
    if (
        len(cells) != 1
        or is_per_own_call(comparison)
        or all(len(change.parts) < 2 for change in changes)
    ):
        return None
    whole = sum(change.after_ns or 0 for change in changes if not change.parts)
    drawn = icicle(_pieces(changes), whole, _LEVELS)
    return drawn if drawn.placed else None  # a filter may have left out every outermost scope


def _pieces(changes: Sequence[Change]) -> list[Piece]:
    pieces = []
    for change in changes:
        if change.parts and change.after_ns:
            figure = change.verdict if change.ratio is None else percent_change(change.ratio)
            times = f"{duration(change.before_ns)} to {duration(change.after_ns)}"
            title = f"{change.path}: {times}, {change.verdict}"
            pieces.append(Piece(change.parts, change.after_ns, figure, title, _style_of(change)))
    return pieces
