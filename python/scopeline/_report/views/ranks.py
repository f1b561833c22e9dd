"""How the ranks of a job differ, and which one the others wait for."""

from scopeline._model.table import Cells, Table
from scopeline._native import DEFAULT_TOP, ProfileData, lay_out, paragraph, printable
from scopeline._report.formatting import count, duration
from scopeline._report.views.figures import label, with_paragraphs
from scopeline._report.views.request import Request
from scopeline._report.views.top import largest
from scopeline._report.views.view import View

# kind is "rank" or "scope". The straggler's row has the finding, and in path the scope to blame.
_COLUMNS = {
    **{"kind": str, "path": str, "device": str, "ranks": int},
    **{"min_ns": int, "median_ns": float, "max_ns": int, "min_rank": int, "max_rank": int},
    **{"rank": int, "host": str, "steps": int, "wall_ns": int, "tracked_ns": int},
    **{"waiting_ns": int, "clock_uncertainty_ns": int, "straggler": bool, "finding": str},
}
_RANKS_IN_TEXT = 16
_EVIDENCE = {
    "collectives": "The others wait for it: it spends {} less in collectives than they do.",
    "backward": "The others wait for it: it spends {} less than they do in backward passes, where "
    "gradients are exchanged.",
    "slowest": "Its scopes take {} longer than the others'. No scope shows them waiting for it: "
    "name one after its collective, such as all_reduce or barrier.",
}
_NO_RANKS = (
    "There are no ranks. Record under torchrun, srun or mpirun, or join the profiles with "
    "scopeline.torch.gather()."
)


def ranks_table(data: ProfileData, request: Request) -> Table:
    found = data.ranks(request.query())
    rows = [{**row, "kind": "rank"} for row in rank_rows(found)]
    rows += ({**row, "kind": "scope"} for row in found["scopes"])
    return Table(_COLUMNS, ({key: row.get(key) for key in _COLUMNS} for row in rows))


def ranks(data: ProfileData, request: Request) -> str:
    found = data.ranks(request.query())
    if not found["ranks"]:
        return with_paragraphs([], [_NO_RANKS], data, request)
    shown, hidden_ranks = largest(
        rank_rows(found), "order", request.top and _RANKS_IN_TEXT, request, "more ranks"
    )
    scopes, hidden_scopes = largest(found["scopes"], "max_ns", request.top, request, "more scopes")
    blocks = [paragraph(_verdict(found), request.style), _rank_lines(shown, request)]
    if scopes:
        blocks.append(_scope_lines(scopes, request))
    return with_paragraphs(blocks, hidden_ranks + hidden_scopes + rank_notes(found), data, request)


def rank_notes(found: Cells) -> list[str]:
    by_gpu = "A scope that was timed on the GPU shows that time."
    return [by_gpu, found["clock_note"]] if found["by_gpu"] else [found["clock_note"]]


def rank_rows(found: Cells) -> list[Cells]:
    straggler = found["straggler"] or {}
    rows = []
    for row in found["ranks"]:
        is_straggler = row["rank"] == straggler.get("rank")
        busy = row["tracked_ns"] - (row["waiting_ns"] or 0)
        rows.append(
            {
                **row,
                "clock_uncertainty_ns": found["clock_uncertainty_ns"],
                "straggler": is_straggler,
                "finding": _verdict(found) if is_straggler else None,
                "path": straggler["path"] if is_straggler else None,
                "order": float("inf") if is_straggler else busy,
            }
        )
    return rows


def _verdict(found: Cells) -> str:
    straggler = found["straggler"]
    if len(found["ranks"]) == 1:
        return "There is one rank, and nothing to compare it with."
    if not straggler:
        return f"None of the {len(found['ranks']):,} ranks stands out as a straggler."
    text = f"The straggler is rank {straggler['rank']}. "
    text += _EVIDENCE[straggler["evidence"]].format(duration(straggler["lead_ns"]))
    if straggler["path"] is None:
        return text
    excess = duration(straggler["excess_ns"])
    return f"{text} It loses the most, {excess}, in {printable(straggler['path'])}."


def _rank_lines(rows: list[Cells], request: Request) -> str:
    lines = [
        (
            f"{row['rank']}" + (f" on {printable(row['host'])}" if row["host"] else ""),
            [
                count(row["steps"]),
                *(duration(row[key]) for key in ("wall_ns", "tracked_ns", "waiting_ns")),
            ],
            (row["waiting_ns"] or 0) / (row["wall_ns"] or 1),
        )
        for row in rows
    ]
    return lay_out(["rank", "steps", "wall", "in scopes", "waiting"], lines, request.style)


def _scope_lines(scopes: list[Cells], request: Request) -> str:
    longest = max(row["max_ns"] for row in scopes) or 1
    lines = [
        (
            label(row, row["path"]),
            [
                f"{row['ranks']:,}",
                *(duration(row[key]) for key in ("min_ns", "median_ns", "max_ns")),
                *(str(row[key]) for key in ("min_rank", "max_rank")),
            ],
            row["max_ns"] / longest,
        )
        for row in scopes
    ]
    heading = ["scope", "ranks", "min", "median", "max", "min on", "max on"]
    return lay_out(heading, lines, request.style)


VIEWS = {"ranks": View(ranks, ranks_table, DEFAULT_TOP, takes="sort category device")}
