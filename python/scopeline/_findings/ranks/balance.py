"""Who waits for whom, and what the job would gain without that.

A step lasts as long as its slowest rank's work, and then the transfer. The gain comes from
working that out again with the slow ranks at the others' pace.
"""

from typing import NamedTuple

import numpy as np

from scopeline._findings.ranks.pace import Columns, Pace, Times

#: Of the time in steps. Ranks never run quite alike.
LEAST_SHARE = 0.08
_CLEAR = 4  # standard errors
_NEARLY_ALL = 0.85


class Straggling(NamedTuple):
    rows: list[int]  # of the pace, slowest first
    excess: float  # the first's work beyond the others'
    gain: float
    last_in: float | None  # the share of steps in which one of them arrives last


def steady_stragglers(pace: Pace) -> Straggling | None:
    whole, work = pace.whole, pace.whole.work
    totals, waits = work.sum(axis=1), whole.waits.sum(axis=1)
    usual = np.argsort(totals)[(len(totals) - 1) // 2]
    # More work counts only as far as the others wait for it.
    leads = np.minimum(totals - totals[usual], waits[usual] - waits)
    least = LEAST_SHARE * whole.time
    suspects = leads >= max(least, 1)
    if not suspects.any():
        return None
    beyond = work - np.median(work[~suspects], axis=0)
    is_alone = suspects.sum() == 1
    rows = [
        row
        for row in np.flatnonzero(suspects).tolist()
        if _is_clear(pace, row, beyond[row], is_alone) and _without_largest(beyond[row]) > least / 2
    ]
    if not rows:
        return None
    rows.sort(key=lambda row: -leads[row])
    gain = min(float((work.max(axis=0) - np.delete(work, rows, 0).max(axis=0)).sum()), leads.max())
    if gain < least:
        return None
    last = None
    if (single := pace.single) and (meets := single.waits.any(axis=0)).any():
        last = float(np.isin(single.work.argmax(axis=0), rows)[meets].mean())
    return Straggling(rows, float(beyond[rows[0]].sum()), gain, last)


def _is_clear(pace: Pace, row: int, beyond: Times, is_alone: bool) -> bool:
    """Whether chance is ruled out: a slow rank that moves is not shared out evenly either."""
    if pace.errors is not None:
        return bool(beyond.sum() >= _CLEAR * np.hypot(pace.errors[row], np.median(pace.errors)))
    if is_alone and beyond.sum() >= _NEARLY_ALL * _lateness(pace.whole).sum():
        return True
    return len(beyond) > 2 and beyond.sum() >= _CLEAR * beyond.std(ddof=1) * len(beyond) ** 0.5


def _without_largest(times: Times) -> float:
    """One step is a stall, and no pace."""
    return float(times.sum() - (times.max() if len(times) > 3 else 0))


def _lateness(columns: Columns) -> Times:
    """In each column, how much more the last to arrive works than the others usually do."""
    ordered = np.sort(columns.work, axis=0)
    return ordered[-1] - np.median(ordered[:-1], axis=0)  # type: ignore[no-any-return]


def moving_lateness(pace: Pace) -> float:
    """What it costs that some rank or other is late. 0 if that is nearly always the same."""
    if (single := pace.single) is None or len(single.spans) < 4:
        return 0
    lateness = np.minimum(_lateness(single), single.waits.max(axis=0))
    within_steps = single.waits.min(axis=0).sum() * (1 - _share_of_transfer(pace))
    by_rank = np.bincount(single.work.argmax(axis=0), lateness)
    if by_rank.max() > 0.75 * (lateness.sum() + within_steps):
        return 0
    steps = len(lateness)
    each = _without_largest(lateness) / (steps - 1) + within_steps / steps
    return float(each * pace.steps)


def transfer_time(pace: Pace) -> float | None:
    """What even the last rank to arrive spends in collectives."""
    if pace.single is None:
        return None
    least = pace.single.waits.min(axis=0)
    each = _without_largest(least) / (len(least) - (len(least) > 3))
    return each * pace.steps * _share_of_transfer(pace)


def _share_of_transfer(pace: Pace) -> float:
    """Every rank waits in a step where one is late for one collective, and another for the next."""
    by_step = sum(waits.sum(axis=1).min() for waits in pace.itemised)
    return sum(waits.min(axis=0).sum() for waits in pace.itemised) / by_step if by_step else 1
