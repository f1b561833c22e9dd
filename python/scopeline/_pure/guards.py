"""Guards that check their arguments as the compiled ones do, and then do nothing."""

from __future__ import annotations

from scopeline._pure import explain_once
from scopeline._pure.results import ProfileData

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = [
    *("ROOT", "Guard", "Parent", "categorised_scope", "count", "here", "install_hooks"),
    *("perf_guard", "scope", "tag"),
]

_hooks: dict[str, Callable[..., Any]] = {}


def install_hooks(
    decorate: Callable[..., Any],
    name_of: object,
    make_profile: Callable[..., Any],
    print_guard: object,
    given_stream: object,
    current_stream: object,
    as_amount: Callable[..., Any],
    as_label: object,
    /,
) -> None:
    _hooks.update(decorate=decorate, make_profile=make_profile, as_amount=as_amount)


class Parent:
    __module__ = "scopeline"

    def __repr__(self) -> str:
        return "scopeline.ROOT"

    def __reduce__(self) -> str:
        return "ROOT"


ROOT = Parent()


class Handle:
    @property
    def profile(self) -> Any:
        return _hooks["make_profile"](ProfileData())


class Guard:
    __slots__ = ("_factory", "_name")

    def __init__(self, factory: str, name: str) -> None:
        self._factory, self._name = factory, name

    def __enter__(self) -> Handle | None:
        return Handle() if self._factory == "perf_guard" else None

    def __exit__(self, *exception: object) -> None:
        if self._factory == "perf_guard":
            explain_once()

    def __call__(self, function: Any, /) -> Any:
        decorated = _hooks["decorate"](self, function)
        self.__exit__()  # the function is not wrapped, so there is no later chance to explain
        return decorated

    def __repr__(self) -> str:
        return f"{self._factory}({self._name!r})"

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[str]]:
        return scope if self._factory == "scope" else perf_guard, (self._name,)


def scope(name: Any, *, parent: object = None, device: object = None, stream: object = None) -> Any:
    """Marks a region, as a context manager or a decorator. This build records nothing."""
    if parent is not None and parent is not ROOT:
        raise TypeError(f"a parent is ROOT, or what here() returned, not {type(parent).__name__}")
    return _guard("scope", name, device, stream)


def perf_guard(name: Any, *, device: object = None, stream: object = None) -> Any:
    """A scope that would print its time line on exit. This build says once why it does not."""
    return _guard("perf_guard", name, device, stream)


def categorised_scope(name: str, *_: object) -> Guard:
    return Guard("scope", name)


def here() -> Parent:
    return ROOT


def count(name: str, amount: float = 1) -> None:
    _check_name("count", name)
    if type(amount) not in (int, float) or not 0 <= amount <= 1e30:
        _hooks["as_amount"](amount)


def tag(**labels: object) -> None:
    return None


scope.__module__ = perf_guard.__module__ = "scopeline"  # so that any build can unpickle them


def _guard(factory: str, name: Any, device: object, stream: object) -> Any:
    if device not in (None, "cpu", "cuda"):
        raise ValueError(f"unknown device {device!r}; choose from 'cpu', 'cuda' or None")
    if device == "cpu" and stream is not None:
        raise ValueError("a stream needs device='cuda' or None")
    if callable(name) or isinstance(name, classmethod):
        return Guard(factory, "...")(name)
    _check_name(factory, name)
    return Guard(factory, name)


def _check_name(function: str, name: object) -> None:
    if not isinstance(name, str) or not name:
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f"{function}() needs a name, which is a non-empty str, not {name!r}")
