"""Tells the integrations, which lie above this package, that sessions have come or gone."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

listeners: list[Callable[[], None]] = []


def note_sessions_changed() -> None:
    for listener in listeners:
        listener()
