"""ATen operators as scopes, for ops=True."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from scopeline._native import categorised_scope, is_describing
from scopeline._recording.operators.calls import described


class _Timing(TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or else torch.compile would fall back to eager

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import Dynamo; this package is on its list to skip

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
    active = any(isinstance(mode, _Timing) for mode in _get_current_dispatch_mode_stack())
    return nullcontext() if active else _Timing()  # type: ignore[no-untyped-call]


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
