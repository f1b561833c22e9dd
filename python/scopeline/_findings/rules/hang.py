"""Steps have stopped, or a rank has died."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from scopeline._findings.ranks.hangs import Hang
from scopeline._findings.ranks.stands import Group, Stand
from scopeline._findings.ranks.team import Team
from scopeline._findings.ranks.wording import ranks_named, sentence, telling_frames
from scopeline._model.finding import Finding
from scopeline._native import format_duration

_LATEST_DATE = 2**35
_EVEN_OUT = "give every rank as many batches, or use DistributedDataParallel.join()."


def find_in_team(team: Team) -> Iterator[Finding]:
    if team.dead:
        yield _of_the_dead(team)
    elif team.hang:
        yield _of_a_hang(team, team.hang)
    elif (left := team.desertion) and left.missed:
        first, missed = left.stuck[0], _collective(team.stands, *left.missed)
        text = (
            f"{sentence(ranks_named(one.rank for one in left.stuck))} exited before {missed}, "
            f"which then failed on {ranks_named(one.rank for one in left.held)}."
        )
        remedy = f"Look for an error of its own, before theirs. If there is none: {_EVEN_OUT}"
        yield _finding(f"rank {first.rank}", first, None, None, text, remedy)


def _of_the_dead(team: Team) -> Finding:
    first = min(team.dead, key=lambda one: one.process.end_ns)
    process, many = first.process, len(team.dead) > 1
    state = "silent, as if suspended" if first.is_alive else "dead"
    when = datetime.fromtimestamp(min(first.last_word // 10**9, _LATEST_DATE), UTC)
    who = sentence(ranks_named(one.rank for one in team.dead))
    text = (
        f"{who} {'are' if many else 'is'} {state}. "
        f"{f'The last word of rank {first.rank}' if many else 'Its last word'} was at "
        f"{when:%Y-%m-%d %H:%M:%S} UTC, {format_duration(process.length_ns)} in"
    )
    text += "" if first.last_step is None else f", after step {first.last_step:,}"
    if process.has_last_word:
        text += ", as a signal ended it."
    else:
        text += f". It may have run for up to {format_duration(process.interval_ns)} more."
    remedy = (
        f"Look for pid {process.pid} in the log of {process.host}: the kernel ends a process that "
        "is out of memory without notice."
    )
    if first.is_alive:
        remedy = f"See whether pid {process.pid} on {process.host} is stopped, or its disk hangs."
    return _finding(f"rank {first.rank}", first, None, None, text, remedy)


def _of_a_hang(team: Team, hang: Hang) -> Finding:
    stopped_ranks = [one for one in hang.stuck if one.process.incomplete] or hang.held
    idle = max((one.process.idle_ns for one in stopped_ranks), default=0)
    time = max((series.total_ns for series in team.series.values()), default=0)
    stopped = f"nothing has moved for {format_duration(idle)}"
    if not hang.stuck:
        text = f"Hang: {stopped}, and no one rank is behind. {_where_all_are(hang.held)}"
        remedy = "Check that all ranks issue the same collectives in order, and check the network."
        if team.absent_ranks:
            remedy = f"They may wait for one of the {team.absent_ranks:,} ranks with no file here."
        return _finding("all ranks", None, idle, time, text, remedy)

    first, many = hang.stuck[0], len(hang.stuck) > 1
    who = ranks_named(one.rank for one in hang.stuck) if len(team.stands) > 1 else "the process"
    if hang.missed:
        text = f"Hang: {who} did not reach {_collective(team.stands, *hang.missed)}, and {stopped}."
    else:
        text = f"Hang: {who} {'are' if many else 'is'} stuck, and {stopped}."
    subject = f"Rank {first.rank}" if many else "It"
    if first.last_step is not None:
        text += f" {subject} last ended step {first.last_step:,}."
    frames = telling_frames(first.frames)
    if not first.process.incomplete:
        text += f" {subject} has exited."
        remedy = sentence(_EVEN_OUT)
    else:
        inside = [f"in {first.scope.path}"] if first.scope else []
        place = ", ".join(inside + [f"at {' > '.join(frames)}"] * bool(frames))
        text += f" {subject} stands {place or 'outside every scope'}."
        remedy = "See what that waits for. If it is long work that you expect, nothing is wrong."
    if held := [one.rank for one in hang.held]:
        text += f" {sentence(ranks_named(held))} {'wait' if held[1:] else 'waits'} for it."
    own = telling_frames([pair for pair in first.frames if pair[1]])
    where = (own or frames or [first.scope.path if first.scope else f"rank {first.rank}"])[-1]
    return _finding(where, first, idle, time, text, remedy)


def _collective(stands: Sequence[Stand], group: Group, number: int) -> str:
    operation = "collective"
    for known in (one.groups[group] for one in stands if group in one.groups):
        if 0 <= known.entered - number < len(known.latest):
            operation = known.latest[number - known.entered - 1]
    if operation in ("send", "recv") and len(group[1]) == 2:
        missing = "recv" if operation == "send" else "send"
        return f"its {missing} of message {number:,} from rank {group[1][0]} to rank {group[1][1]}"
    members = f" of {ranks_named(group[1])}" if group[1] else ""
    return f"{operation} (collective number {number:,}{members})"


def _where_all_are(stands: Sequence[Stand]) -> str:
    by_place: dict[str, list[int | None]] = defaultdict(list)
    for one in stands:
        place = one.scope.path if one.scope else "no scope"
        if group := one.awaited:
            place += f", collective number {one.groups[group].awaited:,}"
        by_place[place].append(one.rank)
    places = [f"{ranks_named(ranks)} in {place}" for place, ranks in by_place.items()]
    return f"They stand so: {'; '.join(places[:3])}{'; and more' * bool(places[3:])}."


def _finding(
    where: str, stand: Stand | None, idle: int | None, time: int | None, text: str, remedy: str
) -> Finding:
    last = stand.last_step if stand else None
    return Finding(
        kind="hang",
        where=where,
        rank=stand.rank if stand else None,
        step=None if last is None else last + 1,
        cost_ns=idle,
        percent=idle and 100 * idle / (idle + (time or 0)),
        text=text,
        remedy=remedy,
    )
