"""Tells whether a job has stopped, and which ranks have stopped it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scopeline._findings.ranks.stands import Group, Stand, is_silent
from scopeline._model.records import StepSeries

SHORTEST_HANG = 15e9
_PLANNED = "(checkpoint)", "(compile "
_PATIENCE_WHEN_PLANNED = 20
_SERVING = "/selectors.py", "/socketserver.py", "/socket.py", "/queue.py"


class Hang(NamedTuple):
    stuck: list[Stand]  # empty if nothing tells one rank from the others
    held: list[Stand]  # those that wait
    missed: tuple[Group, int] | None  # the collective that the first of `stuck` did not reach


def dead_among(stands: Sequence[Stand]) -> list[Stand]:
    """Those that were gone while others lived on. A job that was killed whole has none."""
    if len(stands) < 2:
        return []
    newest = max(one.process.end_ns for one in stands)
    last_notice = max((one.process.end_ns for one in stands if one.has_ended), default=-1)
    someone_lives = any(one.is_alive for one in stands)
    dead = []
    for one in (one for one in stands if not one.has_ended):
        was_left_behind = is_silent(newest - one.process.end_ns, one.process.interval_ns)
        is_gone = one.is_alive is False or (one.is_alive is None and one.is_overdue)
        if was_left_behind or (is_gone and (someone_lives or last_notice > one.process.end_ns)):
            dead.append(one)
    # A launcher signals the others once one has failed, so only the first to go is to blame.
    first = min(stands, key=lambda one: one.process.end_ns if one.has_ended else newest + 1)
    others_saw_it = any(one.is_alive or not one.process.incomplete for one in stands)
    return dead or [first] * (first.process.has_last_word and others_saw_it)


def desertion_among(stands: Sequence[Stand]) -> Hang | None:
    """Ranks that exited before a collective, so that it raised on the others."""
    failed = [one for one in stands if one.has_ended and one.awaited and not one.is_in_wait]
    for one in failed:
        group = one.awaited or ("", ())
        number = one.groups[group].awaited
        members = (other for other in stands if not group[1] or other.rank in group[1])
        behind = [other for other in members if other.standing and other.entered(group) < number]
        if gone := [
            other for other in behind if not other.process.incomplete and other not in failed
        ]:
            return Hang(gone, failed, (group, number))
    return None


def hang_among(stands: Sequence[Stand], series: Mapping[int | None, StepSeries]) -> Hang | None:
    patience = {one: _patience(series.get(one.rank)) for one in stands}
    living = [one for one in stands if one.process.incomplete]
    overdue = {one for one in living if one.process.idle_ns >= patience[one]}
    if not overdue:
        return None
    # The others' checkpoints may be older.
    quiet = dict.fromkeys(one for one in living if one.process.idle_ns >= patience[one] / 2)
    # One rank often saves or uploads at the end, while the others wait at a barrier.
    has_finished = len(living) > 1 and all(one.is_in_loop is False for one in living)
    furthest: dict[Group, int] = {}
    for one in stands:
        # One that is still at work, or that has given up waiting, is ahead by chance.
        for group in one.groups if one in quiet or one.has_ended else ():
            furthest[group] = max(furthest.get(group, 0), one.entered(group))
    missed = {one: found for one in stands if (found := _missed_by(one, furthest))}
    # One that is behind in one group may only be held up in another.
    unreached = {group for groups in missed.values() for group in groups}
    roots = [one for one in missed if not any(_leads(one, group, furthest) for group in unreached)]
    if behind := roots or list(missed):
        stuck = [
            one
            for one in behind
            if not one.process.incomplete
            or (one in overdue and _is_stuck(one, patience[one], True, has_finished))
        ]
        held = [one for one in quiet if one not in behind]
        if not stuck:
            return None
        group = missed[stuck[0]][0]
        return Hang(stuck, held, (group, stuck[0].entered(group) + 1))
    held = [one for one in quiet if one.is_in_wait]
    others = (one for one in living if one in overdue and not one.is_in_wait)
    stuck = [one for one in others if _is_stuck(one, patience[one], bool(held), has_finished)]
    if len(stuck) == len(living) > 1:
        return Hang([], stuck, None)
    is_deadlock = len(held) == len(overdue) == len(living)
    return Hang(stuck, held, None) if stuck or is_deadlock else None


def _patience(series: StepSeries | None) -> float:
    if series is None:
        return SHORTEST_HANG
    return max(SHORTEST_HANG, 10 * (series.p50_ns or 0), 2 * (series.max_ns or 0))


def _missed_by(stand: Stand, furthest: Mapping[Group, int]) -> list[Group]:
    if stand.is_in_wait or stand.standing is None:
        return []
    own = (group for group in furthest if not group[1] or stand.rank in group[1])
    return [group for group in own if stand.entered(group) < furthest[group]]


def _leads(stand: Stand, group: Group, furthest: Mapping[Group, int]) -> bool:
    return stand.entered(group) == furthest[group]


def _is_stuck(stand: Stand, patience: float, is_awaited: bool, has_finished: bool) -> bool:
    """For a rank that has ended no step or call for a while, which may well be at other work."""
    standing, path = stand.standing, stand.scope.path if stand.scope else ""
    if has_finished or any(phase in path for phase in _PLANNED):
        return stand.process.idle_ns >= _PATIENCE_WHEN_PLANNED * patience
    if standing is None or not stand.frames:
        return is_awaited and stand.last_step is not None
    if stand.is_in_loop:
        return True
    if standing.stack_age_ns < 0.9 * patience:
        return False
    if is_awaited:
        return True
    # It has finished training, or it waits for the next request.
    is_serving = stand.frames[-1][0].file.endswith(_SERVING)
    if stand.last_step is None or standing.loops or is_serving:
        return False
    return bool(stand.scope) or not standing.has_automatic_steps
