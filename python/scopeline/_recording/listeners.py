"""Tells the integrations, which lie above this package, that sessions have come or gone."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Each has a package of integrations, which are attached while a session has it.
INTEGRATED_OPTIONS = {"auto": "automatic", "memory": "memory", "kernels": "kernels"}

listeners: list[Callable[[], None]] = []


def note_sessions_changed() -> None:
    for listener in listeners:
        listener()
