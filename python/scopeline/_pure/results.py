"""Sessions whose profiles are empty."""

from __future__ import annotations

from scopeline._pure import WHY_NOTHING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

__all__ = [
    *("DEFAULT_TOP", "DEVICES", "GROUPINGS", "MOST_EVENTS", "SORT_KEYS", "ProfileData", "Query"),
    *("Session", "Style", "empty_profile", "method_with_clean_up", "printable"),
    *("measure_guard_cost", "open_tickets", "shut_down_gpu"),
]

DEFAULT_TOP = 50
MOST_EVENTS = 1 << 27
DEVICES = ("both", "cpu", "gpu", "merged")
GROUPINGS = ("path", "joined_path", "name")
SORT_KEYS = ("total", "self", "calls", "min", "max", "ave", "first_end")


class ProfileData:
    disabled, has_figures = True, False
    guard, clock, wall_ns = None, "", 0
    warnings = (f"Nothing was recorded, because {WHY_NOTHING}.",)
    streams = ()

    @property
    def dropped(self) -> dict[str, int]:
        return {}

    def events(self) -> bytes:
        return b""

    def spreads(self) -> dict[str, Any]:
        return {}

    def rows(self, *_: object) -> list[Any]:
        return []

    memory = paths = rows


def empty_profile(*_: object) -> ProfileData:
    return ProfileData()


class _Unread:
    def __init__(self, *_: object) -> None:
        """Nothing will ask for its arguments."""


Query = Style = _Unread


def _nothing(*_: object) -> None:
    return None


measure_guard_cost = open_tickets = shut_down_gpu = _nothing


class Session(_Unread):
    snapshot = statistics = reset = stop = empty_profile
    step = _nothing


def method_with_clean_up(method: object, clean_up: object) -> object:
    return method


def printable(text: str, /) -> str:
    return "".join(one if one.isprintable() else repr(one)[1:-1] for one in text)


def compiled_only(name: str) -> type:
    """A class, since some of these names are used in annotations."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(WHY_NOTHING)

    return type(name, (), {"__new__": refuse})
