"""Checks of public arguments, with errors that say what is valid."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def check_choice(what: str, value: object, choices: Iterable[str | None]) -> None:
    valid = tuple(choices)
    if value not in valid:
        raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(map(repr, valid))}")


def check_seconds(what: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise TypeError(f"{what} must be a number of seconds, not {type(value).__name__}")
    seconds: float = value.__float__()
    if not least <= seconds <= most:
        raise ValueError(f"{what} must be from {least:g} to {most:,.0f} seconds, not {seconds:g}")
    return seconds


def check_count(what: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}")
    count: int = value.__index__()
    if not least <= count <= most:
        raise ValueError(f"{what} must be from {least} to {most:,}, not {count:,}")
    return count
