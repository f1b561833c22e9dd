"""Guards as decorators.

A function's wrapper is a Python function of the same kind, so that introspection and torch.compile
see through it.
"""

from __future__ import annotations

from scopeline._native import ENABLED, categorised_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    _F = TypeVar("_F", bound=Callable[..., Any])


def name_of(function: Any) -> str:
    """`Model.forward` for a method, and the bare name for a function, wherever it is defined."""
    function = getattr(function, "func", function)  # functools.partial
    name: str = (
        getattr(function, "__qualname__", None)
        or getattr(function, "__name__", None)  # NumPy's ufuncs
        or type(function).__qualname__
    )
    return name.rpartition("<locals>.")[2]


def decorate(
    guard: Any, function: Any, operator_type: str | None = None, decorator: Any = None
) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return (
            type(function)(decorate(guard, function.__func__, operator_type, decorator))
            if ENABLED
            else function
        )
    if isinstance(function, type) or not callable(function):
        what = "a class" if isinstance(function, type) else type(function).__name__
        raise TypeError(f"{guard!r} decorates a function or a method, not {what}")
    if not ENABLED:
        return function
    from scopeline._recording.wrappers import wrap

    return wrap(guard, function, operator_type, decorator or guard)


if TYPE_CHECKING:

    @overload
    def operator(fn: _F, *, name: str | None = None) -> _F: ...
    @overload
    def operator(fn: None = None, *, name: str | None = None) -> Callable[[_F], _F]: ...


def operator(fn: Any = None, *, name: str | None = None) -> Any:
    """A decorator like scope, for a function over NumPy, torch, CuPy or JAX arrays.

    Under Profiler(shapes=True) it also notes each call's inputs, arguments and outputs, and under
    memory=True the sizes of the outputs.
    """
    if name is not None and (not isinstance(name, str) or not name):
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f"an operator's name is a non-empty str, not {name!r}")
    if fn is None:
        return lambda function: operator(function, name=name)
    if isinstance(fn, type) or not (callable(fn) or isinstance(fn, classmethod)):
        hint = f"; write operator(name={fn!r})" if isinstance(fn, str) else ""
        what = "a class" if isinstance(fn, type) else type(fn).__name__
        raise TypeError(f"operator() decorates a function or a method, not {what}{hint}")
    from functools import partial

    kind = name_of(fn)
    guard = categorised_scope(name or kind, f"operator,{kind}")
    return decorate(guard, fn, kind, partial(operator, name=name))


operator.__module__ = "scopeline"
