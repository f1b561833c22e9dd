"""The heat maps of the ranks: by scope, and by step."""

import struct
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from scopeline._findings.ranks.team import Team
from scopeline._model.records import ScopeInRanks
from scopeline._model.samples import UNTRACKED
from scopeline._report.formatting import duration

_MOST_SCOPES, _MOST_RANKS, _MOST_COLUMNS = 30, 64, 64
# Of a rank's wall time. Where no scope differs by this much, no cell gets the deepest colour.
_NOTABLE = 0.05


class Cell(NamedTuple):
    text: str
    title: str
    heat: int  # to ±100


class ScopeRow(NamedTuple):
    path: str
    device: str
    totals: dict[int, int]  # of the ranks that have it
    median: float  # with 0 for those that do not
    spread: float


class ScopeMap(NamedTuple):
    numbers: list[int]
    rows: list[tuple[ScopeRow, list[Cell]]]
    notes: list[str]


class StepMap(NamedTuple):
    headings: list[str]
    rows: list[tuple[int, list[Cell]]]
    notes: list[str]


def scope_map(team: Team, scopes: Sequence[ScopeInRanks], blamed: Sequence[int]) -> ScopeMap:
    ranks = [one.rank for one in team.ranks]

    def row_of(path: str, device: str, totals: dict[int, int]) -> ScopeRow:
        every = [*totals.values(), *[0] * (len(ranks) - len(totals))]
        middle = median(every)
        return ScopeRow(path, device, totals, middle, max(middle - min(every), max(every) - middle))

    def weight(one: ScopeInRanks) -> float:
        """Size counts a little too, so that ranks that agree still show their work."""
        return (1 + _NOTABLE) * one.max_ns - one.min_ns * (one.ranks == len(ranks))

    heaviest = sorted(range(len(scopes)), key=lambda at: weight(scopes[at]))[-_MOST_SCOPES:]
    kept = [scopes[at] for at in sorted(heaviest)]
    rows = [
        row_of(one.path, one.device, dict(struct.iter_unpack("qq", one.totals))) for one in kept
    ]
    rows.append(
        row_of(UNTRACKED, "cpu", {one.rank: one.wall_ns - one.tracked_ns for one in team.ranks})
    )
    extremes = (rank for scope in kept for rank in (scope.max_rank, scope.min_rank))
    numbers = _telling_ranks(ranks, [*blamed, *extremes])
    wall = median(one.wall_ns for one in team.ranks)
    reach = max(_NOTABLE * wall or 1, *(row.spread for row in rows))

    def cell(row: ScopeRow, rank: int) -> Cell:
        text = duration(row.totals.get(rank))
        return Cell(
            text,
            f"rank {rank}: {text}",
            round(100 * (row.totals.get(rank, 0) - row.median) / reach),
        )

    notes = []
    if len(kept) < len(scopes):
        notes.append(f"These are the {len(kept)} of {len(scopes):,} scopes that differ most.")
    if len(numbers) < len(ranks):
        notes.append(f"These {len(numbers)} of {len(ranks):,} ranks include each scope's extremes.")
    return ScopeMap(numbers, [(row, [cell(row, rank) for rank in numbers]) for row in rows], notes)


def step_map(team: Team, blamed: Sequence[int]) -> StepMap | None:
    """Each rank's work, since all of them take equally long with their waits."""
    if not (pace := team.pace) or not pace.steps:
        return None
    whole = pace.whole
    edges = np.arange(0, len(whole.spans), -(-len(whole.spans) // _MOST_COLUMNS))
    steps = np.add.reduceat(whole.steps, edges)
    work = np.add.reduceat(whole.work, edges, axis=1) / steps
    spans = [
        (whole.spans[first][0], whole.spans[end - 1][1])
        for first, end in zip(edges, [*edges[1:], len(whole.spans)], strict=True)
    ]
    usual = np.sort(work, axis=0)[(len(work) - 1) // 2]
    step = whole.time / pace.steps or 1
    standing_out = [pace.ranks[row] for row in np.argsort((usual - work).min(axis=1))[:16]]
    numbers = _telling_ranks(pace.ranks, [*blamed, *stalled_ranks(team), *standing_out])

    def cell(rank: int, column: int) -> Cell:
        (first, last), time = spans[column], work[pace.ranks.index(rank), column]
        name = f"step {first:,}" if first == last else f"steps {first:,} to {last:,}"
        title = f"rank {rank}, {name}: {duration(time)} of work{' a step' * (first < last)}"
        for slow in team.series[rank].slowest:
            own = slow.total_ns - (slow.waiting_ns or 0)
            if first < last and first <= slow.first_step <= last and own > max(2 * step, time):
                time, title = own, f"{title}, and {duration(own)} in step {slow.first_step:,}"
        return Cell(duration(time), title, _heat(2 * (time - usual[column]) / step))

    rows = [(rank, [cell(rank, column) for column in range(len(spans))]) for rank in numbers]
    headings = [f"{first:,}" for first, _ in spans]
    if team.hang or team.dead:
        stands = {one.rank: one for one in team.stands}
        for rank, cells in rows:
            stand, is_to_blame = stands[rank], rank in blamed
            state = "dead" if stand in team.dead else "stuck" if is_to_blame else "waiting"
            state = state if stand.process.incomplete else "ended"
            number = (stand.last_step or 0) + 1
            cells.append(Cell(state, f"rank {rank}, step {number:,}: {state}", 100 * is_to_blame))
        headings.append("then")
    notes = [f"These are {len(numbers)} of {len(pace.ranks):,} ranks."]
    return StepMap(headings, rows, notes * (len(numbers) < len(pace.ranks)))


def stalled_ranks(team: Team) -> list[int]:
    """Those with the longest work in any one step, longest first."""
    longest = {
        rank: max(step.total_ns - (step.waiting_ns or 0) for step in series.slowest)
        for rank, series in team.series.items()
        if rank is not None and series.slowest
    }
    return sorted(longest, key=longest.__getitem__, reverse=True)[:2]


def _heat(share: float) -> int:
    return round(100 * min(max(share, -1), 1))


def _telling_ranks(ranks: list[int], first: Iterable[int]) -> list[int]:
    chosen = set([rank for rank in dict.fromkeys(first) if rank in ranks][:_MOST_RANKS])
    others = [rank for rank in ranks if rank not in chosen]
    room = min(_MOST_RANKS - len(chosen), len(others))
    return sorted(chosen | {others[at * len(others) // room] for at in range(room)})
