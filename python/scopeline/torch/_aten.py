"""ATen operators as scopes, for ops=True."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from scopeline._native import categorised_scope, is_describing
from scopeline._recording.operators.calls import described
from scopeline.torch._modes import WatchingMode, modes


class _Timing(WatchingMode):
    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        guard, name, parameters = _signature_of(func)
        if is_describing():
            return described(guard, name, _values(parameters, args, kwargs), func, *args, **kwargs)
        with guard:
            return func(*args, **kwargs)


def timing_operators() -> AbstractContextManager[Any]:
    """For the calling thread, unless it is timing them already."""
    active = any(isinstance(mode, _Timing) for mode in modes())
    return nullcontext() if active else _Timing()


@functools.lru_cache(maxsize=8192)
def _signature_of(func: Any) -> tuple[Any, str, list[str]]:
    schema = getattr(func, "_schema", None)
    name = schema.name if schema else func.name()
    parameters = [one.name for one in schema.arguments] if schema else []
    return categorised_scope(name, f"operator,{name}"), name, parameters


def _values(
    parameters: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    yield from zip(parameters, args, strict=False)
    yield from kwargs.items()
