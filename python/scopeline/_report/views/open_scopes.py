"""Where each thread stood at the last checkpoint of a process that had not stopped."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from scopeline._findings.ranks.hangs import SHORTEST_HANG
from scopeline._findings.ranks.stands import Stand, stands_of
from scopeline._findings.ranks.team import Team
from scopeline._findings.ranks.wording import ranks_named, sentence, telling_frames
from scopeline._model.table import Table, fields_of, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import duration, text
from scopeline._report.section import Column, Section, share_of_largest
from scopeline._report.views.request import Request, view_of

_NO_SCOPE = "(no scope)"
_MOST_PLACES, _SAME_MOMENT = 4, 100e6
_NOTHING_OPEN = (
    "No scope was open. Only the checkpoints of a process that has not stopped list any."
)
_AGES = "Each row is as of its own process's last checkpoint, this long before the newest."


def open_rows(data: ProfileData) -> list[Any]:
    """A rank that is outside every scope has one too, for the time since it left the last."""
    processes = data.processes()
    rows = [(fields_of(scope), processes[scope.process]) for scope in data.open_scopes()]
    for stand in stands_of(data):
        process = stand.process
        is_of_note = process.rank is not None or process.idle_ns >= SHORTEST_HANG
        if process.incomplete and not stand.scope and is_of_note and process.idle_ns:
            own = telling_frames([pair for pair in stand.frames if pair[1]])[-1:]
            fields = {"path": " at ".join([_NO_SCOPE, *own]), "thread_name": "MainThread"}
            times = {"open": 0, "open_ns": process.idle_ns, "innermost": True}
            rows.append((fields_of(process) | fields | times, process))
    return [
        SimpleNamespace(**fields, checkpoint_unix_ns=process.unix_start_ns + process.length_ns)
        for fields, process in rows
    ]


def open_table(data: ProfileData, request: Request) -> Table:
    rows = (row for row in open_rows(data) if request.match in row.path)
    keys = "path rank host pid thread_name open open_ns innermost checkpoint_unix_ns"
    return table_of(rows, keys)


def open_section(scopes: list[Any], request: Request) -> Section:
    matching = [row for row in scopes if request.match in row.path]
    rows, omitted = request.largest(matching, lambda row: row.open_ns)
    moments = [row.checkpoint_unix_ns for row in rows] or [0]
    newest = max(moments)
    older = Column("older by", lambda row: newest - row.checkpoint_unix_ns, duration, caveat=_AGES)
    columns = [
        Column("open scope", lambda row: f"{row.title}, {row.thread_name}: {row.path}", text),
        Column("calls", "open"),
        Column("open for", "open_ns"),
        *[older] * (newest - min(moments) > _SAME_MOMENT),
    ]
    bar = share_of_largest(rows, "open_ns")
    return Section("open", columns, rows, bar, omitted if rows else [_NOTHING_OPEN])


def open_scopes(data: ProfileData, request: Request) -> list[Section]:
    return [open_section(open_rows(data), request)]


def stand_lines(team: Team) -> list[str]:
    """The ranks of a job that has stopped, grouped by place. Those to blame come first."""
    blamed = team.dead or (team.hang.stuck if team.hang else None)
    if blamed is None or len(team.stands) < 2:
        return []
    others = [one for one in team.stands if not (team.dead and one.has_ended)]
    by_place: dict[tuple[str, ...], list[Stand]] = defaultdict(list)
    for stand in dict.fromkeys([*blamed, *others]):
        by_place[_place_of(stand, stand in team.dead)].append(stand)
    places = sorted(by_place.items(), key=lambda item: (item[1][0] not in blamed, len(item[1])))
    lines = []
    for (state, *frames), stands in places[:_MOST_PLACES]:
        lines.append(f"{sentence(ranks_named(one.rank for one in stands))}: {state}")
        lines += [f"    {frame}" for frame in frames]
    rest = [stand.rank for _, stands in places[_MOST_PLACES:] for stand in stands]
    return lines + [f"{sentence(ranks_named(rest))}: elsewhere, as the view open shows"] * bool(
        rest
    )


def _place_of(stand: Stand, is_dead: bool) -> tuple[str, ...]:
    if not stand.process.incomplete:
        return ("exited",)
    scope = f"in {stand.scope.path}" if stand.scope else "outside every scope"
    step = "" if stand.last_step is None else f"after step {stand.last_step:,}, "
    return f"{'last seen ' * is_dead}{step}{scope}", *telling_frames(stand.frames)


VIEWS = {"open": view_of(open_scopes, open_table, takes="")}
