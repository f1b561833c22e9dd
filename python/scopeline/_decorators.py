"""Guards as decorators.

A wrapper is a Python function of the same kind as the one it wraps, so that introspection and
torch.compile see through it.
"""

from __future__ import annotations

from scopeline._native import ENABLED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def name_of(function: Any) -> str:
    """`Model.forward` for a method, and the bare name for a function, wherever it is defined."""
    function = getattr(function, "func", function)  # functools.partial
    name: str = getattr(function, "__qualname__", None) or type(function).__qualname__
    return name.rpartition("<locals>.")[2]


def decorate(guard: Any, function: Any) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(guard, function.__func__)) if ENABLED else function
    if isinstance(function, type) or not callable(function):
        what = "a class" if isinstance(function, type) else type(function).__name__
        raise TypeError(f"{guard!r} decorates a function or a method, not {what}")
    if not ENABLED:
        return function
    from scopeline._wrappers import wrap

    return wrap(guard, function)
