"""The ranks view, as a section of the page with a heat map."""

import struct
from dataclasses import dataclass

from scopeline._model.table import Cells
from scopeline._native import ProfileData
from scopeline._report.formatting import count, duration
from scopeline._report.html.budget import Budget
from scopeline._report.html.tables import Columns, Listing, listing
from scopeline._report.views.ranks import rank_notes, rank_rows
from scopeline._report.views.request import Request

_MOST_SCOPES, _MOST_RANKS = 30, 64
# Of a rank's wall time. Where no scope differs by this much, no cell gets the deepest colour.
_NOTABLE = 0.05
_SUMMARY: Columns = {
    "rank": ("Rank", count),
    "host": ("Host", None),
    "steps": ("Steps", count),
    "wall_ns": ("Wall", duration),
    "tracked_ns": ("In scopes", duration),
    "waiting_ns": ("Waiting", duration),
}


@dataclass(frozen=True)
class Ranks:
    numbers: list[int]
    straggler: int | None
    findings: list[str]
    rows: list[tuple[Cells, list[tuple[int, int | None, int]]]]  # rank, time, and heat to ±100
    notes: list[str]
    summary: Listing


def ranks_of(data: ProfileData, request: Request, budget: Budget) -> Ranks | None:
    found = data.ranks(request.query())
    ranks, every_scope = rank_rows(found), found["scopes"]
    if len(ranks) < 2:
        return None
    straggler = next((row["rank"] for row in ranks if row["straggler"]), None)
    scopes = _telling_scopes(every_scope)
    numbers = _telling_ranks([row["rank"] for row in ranks], straggler, scopes)
    reach = max(
        _NOTABLE * data.wall_ns / len(ranks) or 1,
        *(abs(row[key] - row["median_ns"]) for row in scopes for key in ("min_ns", "max_ns")),
        0,
    )
    notes = rank_notes(found)
    if len(scopes) < len(every_scope):
        notes.append(
            f"These are the {len(scopes)} of {len(every_scope):,} scopes that differ most."
        )
    if len(numbers) < len(ranks):
        notes.append(f"These {len(numbers)} of {len(ranks):,} ranks include each scope's extremes.")
    return Ranks(
        numbers,
        straggler,
        [row["finding"] for row in ranks if row["straggler"]],
        [(scope, _cells(scope, numbers, reach)) for scope in scopes],
        notes,
        listing(ranks, _SUMMARY, budget.table_rows),
    )


def _telling_scopes(scopes: list[Cells]) -> list[Cells]:
    """In tree order. Size counts a little too, so that ranks that agree still show their work."""

    def weight(at: int) -> float:
        return float((1 + _NOTABLE) * scopes[at]["max_ns"] - scopes[at]["min_ns"])

    return [scopes[at] for at in sorted(sorted(range(len(scopes)), key=weight)[-_MOST_SCOPES:])]


def _telling_ranks(numbers: list[int], straggler: int | None, scopes: list[Cells]) -> list[int]:
    extremes = [scope[key] for scope in scopes for key in ("max_rank", "min_rank")]
    chosen = {rank for rank in (straggler, *extremes) if rank is not None}
    others = [rank for rank in numbers if rank not in chosen]
    room = min(_MOST_RANKS - len(chosen), len(others))
    return sorted(chosen | {others[at * len(others) // room] for at in range(room)})


def _cells(scope: Cells, numbers: list[int], reach: float) -> list[tuple[int, int | None, int]]:
    totals = dict(struct.iter_unpack("qq", scope["totals"]))
    median = scope["median_ns"]
    return [
        (rank, totals.get(rank), round(100 * (totals.get(rank, median) - median) / reach))
        for rank in numbers
    ]
