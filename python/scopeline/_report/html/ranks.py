"""The heat map of each scope's time on each rank."""

import struct
from typing import NamedTuple

from scopeline._model.records import Ranks, ScopeInRanks

_Cell = tuple[int, int | None, int]  # rank, time, and heat to ±100

_MOST_SCOPES, _MOST_RANKS = 30, 64
# Of a rank's wall time. Where no scope differs by this much, no cell gets the deepest colour.
_NOTABLE = 0.05


class HeatMap(NamedTuple):
    numbers: list[int]
    straggler: int | None
    rows: list[tuple[ScopeInRanks, list[_Cell]]]
    notes: list[str]


def heat_map(found: Ranks, wall_ns: int) -> HeatMap:
    ranks, scopes = [one.rank for one in found.ranks], _telling_scopes(found.scopes)
    straggler = next((one.rank for one in found.ranks if one.straggler), None)
    numbers = _telling_ranks(ranks, straggler, scopes)
    spreads = (max(one.median_ns - one.min_ns, one.max_ns - one.median_ns) for one in scopes)
    reach = max([_NOTABLE * wall_ns / len(ranks) or 1, *spreads])
    notes = []
    if len(scopes) < (every := len(found.scopes)):
        notes.append(f"These are the {len(scopes)} of {every:,} scopes that differ most.")
    if len(numbers) < len(ranks):
        notes.append(f"These {len(numbers)} of {len(ranks):,} ranks include each scope's extremes.")
    rows = [(scope, _cells(scope, numbers, reach)) for scope in scopes]
    return HeatMap(numbers, straggler, rows, notes)


def _telling_scopes(scopes: list[ScopeInRanks]) -> list[ScopeInRanks]:
    """In tree order. Size counts a little too, so that ranks that agree still show their work."""
    weights = [(1 + _NOTABLE) * scope.max_ns - scope.min_ns for scope in scopes]
    heaviest = sorted(range(len(scopes)), key=weights.__getitem__)[-_MOST_SCOPES:]
    return [scopes[at] for at in sorted(heaviest)]


def _telling_ranks(ranks: list[int], straggler: int | None, rows: list[ScopeInRanks]) -> list[int]:
    extremes = [rank for scope in rows for rank in (scope.max_rank, scope.min_rank)]
    chosen = {rank for rank in (straggler, *extremes) if rank is not None}
    others = [rank for rank in ranks if rank not in chosen]
    room = min(_MOST_RANKS - len(chosen), len(others))
    return sorted(chosen | {others[at * len(others) // room] for at in range(room)})


def _cells(scope: ScopeInRanks, numbers: list[int], reach: float) -> list[_Cell]:
    totals, median = dict(struct.iter_unpack("qq", scope.totals)), scope.median_ns
    return [
        (rank, totals.get(rank), round(100 * (totals.get(rank, median) - median) / reach))
        for rank in numbers
    ]
