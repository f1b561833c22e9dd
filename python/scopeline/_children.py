"""Passes recordings on to child processes, and reads back what they recorded.

The runtime follows a fork by itself. Any other child needs a ticket.
"""

from __future__ import annotations

import atexit
import os
import sys

from scopeline._native import ProfileData, finish_outputs, join_recordings, open_tickets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

TICKETS = "SCOPELINE_PARENT"

_real_exit = os._exit


def invite_children() -> None:
    """Call it whenever a recording that follows children has started or stopped."""
    tickets = open_tickets()
    if tickets:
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


def continue_as_child() -> None:
    """multiprocessing ends its workers with os._exit, which runs no exit handler."""
    global _real_exit
    if open_tickets() and os._exit is not _exit:
        _real_exit, os._exit = os._exit, _exit


def pass_recordings_on() -> None:
    if TICKETS in os.environ:
        continue_as_child()
    invite_children()


def with_children(own: ProfileData, folder: str) -> ProfileData:
    from scopeline._folders import children_in
    from scopeline._loading import merge_with

    processes = own.processes()
    files = children_in(folder, processes[0]["family"]) if processes else []
    return merge_with(own, files) if files else own


class _Invitation:
    def __reduce__(self) -> tuple[Callable[[str], _Invitation], tuple[str]]:
        return _accept, (open_tickets(),)


def _accept(tickets: str) -> _Invitation:
    join_recordings(tickets)
    invite_children()
    continue_as_child()
    return _Invitation()


def _exit(status: int) -> NoReturn:
    finish_outputs(True)
    _real_exit(status)


def _finish_if_interrupted() -> None:
    """Python then ends by the signal itself, and the runtime's own exit handler never runs."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        finish_outputs(False)


atexit.register(_finish_if_interrupted)
os.register_at_fork(after_in_child=continue_as_child)
