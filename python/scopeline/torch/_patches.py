"""The few private parts of PyTorch that observing needs."""

from collections.abc import Callable
from typing import Any

import torch

_ABSENT = object()


def private(owner: object, name: str) -> Any:
    if not hasattr(owner, name):
        raise RuntimeError(
            f"scopeline cannot observe models in torch {torch.__version__}, which has no {name}. "
            "It is tested with torch 2.11 and 2.13; scope() and perf_guard() work with any."
        )
    return getattr(owner, name)


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []
        self._undoings: list[Callable[[], object]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
        setattr(owner, name, value)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undoings.append(action)

    def undo(self) -> None:
        """One that another tool has since wrapped stays, and passes calls on."""
        while self._undoings:
            self._undoings.pop()()
        while self._made:
            owner, name, before, value = self._made.pop()
            if vars(owner).get(name) is not value:
                continue
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)
