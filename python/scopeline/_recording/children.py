"""Passes recordings on to child processes.

The runtime follows a fork by itself. Any other child needs a ticket.
"""

from __future__ import annotations

import os
import sys

from scopeline._native import join_recordings, note_rank, open_tickets
from scopeline._recording.endings import watch_endings
from scopeline._recording.listeners import note_sessions_changed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TICKETS = "SCOPELINE_PARENT"

_place: tuple[int, int] | None = None  # a rank and a world size that no variable may hold


def invite_children() -> None:
    """Call it whenever a recording that follows children has started or stopped."""
    tickets = open_tickets()
    if tickets:
        watch_endings()
        os.environ[TICKETS] = tickets
    else:
        os.environ.pop(TICKETS, None)
    # A fork server keeps the environment that it started with. What multiprocessing hands to every
    # child, such as its authentication key, is in this dictionary.
    if processes := sys.modules.get("multiprocessing.process"):
        inherited = processes.current_process()._config
        if tickets:
            inherited["scopeline"] = _Invitation()
        else:
            inherited.pop("scopeline", None)


def take_rank(rank: int, world_size: int) -> None:
    """For this process and its workers."""
    global _place
    _place = rank, world_size
    note_rank(rank, world_size)
    invite_children()


class _Invitation:
    def __reduce__(self) -> tuple[Callable[..., _Invitation], tuple[object, ...]]:
        return _accept, (open_tickets(), _place)


def _accept(tickets: str, place: tuple[int, int] | None) -> _Invitation:
    if place:
        take_rank(*place)
    join_recordings(tickets)
    note_sessions_changed()
    invite_children()
    return _Invitation()
