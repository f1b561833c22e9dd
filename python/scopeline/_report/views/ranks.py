"""How the ranks of a job differ, and which one the others wait for."""

from scopeline._model.records import Rank, Ranks
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import label, path, text
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of

_KEYS = (
    "kind path device ranks min_ns median_ns max_ns min_rank max_rank rank host steps wall_ns "
    "tracked_ns waiting_ns clock_uncertainty_ns straggler finding"
)
_RANK_COLUMNS = [
    Column("rank", lambda row: f"{row.rank} on {row.host}" if row.host else str(row.rank), text),
    Column("steps", "steps"),
    Column("wall", "wall_ns"),
    Column("in scopes", "tracked_ns"),
    Column("waiting", "waiting_ns"),
]
_SCOPE_COLUMNS = [
    Column("scope", lambda row: label(row, row.path), path),
    Column("ranks", "ranks"),
    *(Column(time, f"{time}_ns") for time in ("min", "median", "max")),
    *(Column(f"{end} on", f"{end}_rank", str) for end in ("min", "max")),
]
_BY_GPU = "A scope that was timed on the GPU shows that time."
_NO_RANKS = (
    "There are no ranks. Record under torchrun, srun or mpirun, or join the profiles with "
    "scopeline.torch.gather()."
)


def ranks_table(data: ProfileData, request: Request) -> Table:
    found = data.ranks(request.query())
    return table_of([*found.ranks, *found.scopes], _KEYS)


def ranks(data: ProfileData, request: Request) -> list[Section]:
    found = data.ranks(request.query())
    if not found.ranks:
        return [Section("ranks", notes=[_NO_RANKS])]
    rows, omitted = request.largest(found.scopes, lambda row: row.max_ns, "scopes")
    scopes = Section("scopes", _SCOPE_COLUMNS, rows, share_of_largest(rows, "max_ns"), omitted)
    return [rank_section(found, data, request), scopes]


def rank_section(found: Ranks, data: ProfileData, request: Request) -> Section:
    rows, omitted = request.largest(found.ranks, _work, "ranks")
    notes = [*[_BY_GPU] * data.for_gpu, found.clock_note]
    return Section("ranks", _RANK_COLUMNS, rows, _waiting, omitted, found.verdict, notes=notes)


def _work(rank: Rank) -> float:
    return float("inf") if rank.straggler else rank.tracked_ns - (rank.waiting_ns or 0)


def _waiting(rank: Rank) -> float:
    return (rank.waiting_ns or 0) / (rank.wall_ns or 1)


VIEWS = {"ranks": view_of(ranks, ranks_table, takes="sort category device")}
