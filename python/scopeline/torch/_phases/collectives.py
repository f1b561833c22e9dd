"""Follows the waits for other ranks, and numbers each group's collectives for hang reports."""

import sys
import threading
import weakref
from functools import cache
from typing import Any, NamedTuple

import torch.distributed

from scopeline._native import Guard, note_awaited, note_collective, note_group
from scopeline.torch._phases.passes import known
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._untraced import untraced

_NO_GROUP = 2**32 - 1


class Collective(NamedTuple):
    operation: str = "collective"
    group: int = _NO_GROUP
    number: int = 0


class _Group:
    """A process group, under the numbers that the runtime knows it by."""

    def __init__(self, group: Any) -> None:
        self._name = str(group.group_name)
        self._ranks = torch.distributed.get_process_group_ranks(group)
        self._own = self._ranks[group.rank()]
        is_world = len(self._ranks) == torch.distributed.get_world_size()
        self.whole = note_group(self._name, [] if is_world else self._ranks)
        self._pairs: dict[tuple[int, bool], int] = {}

    def pair_with(self, peer: int, sends: bool) -> int:
        if (peer, sends) not in self._pairs:
            ends = [self._own, self._ranks[peer]][:: 1 if sends else -1]
            self._pairs[peer, sends] = note_group(f"{self._name}: {ends[0]} to {ends[1]}", ends)
        return self._pairs[peer, sends]


_groups: weakref.WeakKeyDictionary[object, _Group] = weakref.WeakKeyDictionary()


def forget_groups() -> None:
    _groups.clear()


@untraced
def enter_collective(group: Any, operation: str, peer: object = None) -> Collective:
    """`peer` is the other end of a send or a recv, by its rank in the group."""
    try:
        if (own := _groups.get(group)) is None:
            own = _groups[group] = _Group(group)
        if operation not in ("send", "recv"):
            number = own.whole
        elif isinstance(peer, int):
            number = own.pair_with(peer, operation == "send")
        else:
            return Collective(operation)
    except Exception:  # a group that was made by hand is not registered
        return Collective(operation)
    return Collective(operation, number, note_collective(number, operation))


class Wait(Phase):
    __slots__ = ("_group",)

    def __init__(self, collective: Collective) -> None:
        is_main = threading.get_ident() == threading.main_thread().ident
        self._group = collective.group if is_main else _NO_GROUP
        note_awaited(self._group, collective.number)
        super().__init__("communication", _guard_for(collective.operation))

    @untraced
    def close(self, has_returned: bool = True) -> None:
        super().close()
        if has_returned and not sys.exception():  # one that failed stays on record
            note_awaited(self._group, 0)


@untraced
def begin_wait(collective: Collective) -> Wait | None:
    if "communication" in thread.kinds:
        return None
    known.look_for_gpu()
    return Wait(collective)


@cache
def _guard_for(operation: str) -> "Guard[None]":
    return guard_of("communication", operation, on_gpu=True)
