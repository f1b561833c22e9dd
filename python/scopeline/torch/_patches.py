"""Changes to other libraries, which can be undone."""

from collections.abc import Callable

_ABSENT = object()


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
