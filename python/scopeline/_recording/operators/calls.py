"""One described call. Inputs are read before its clock starts, and outputs after it stops."""

import functools
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from scopeline._native import DescribedScope, Description
from scopeline._recording.operators.arrays import unnoticed
from scopeline._recording.operators.loggers import loggers
from scopeline._recording.operators.values import (
    MOST_ITEMS,
    Buffers,
    Values,
    buffers_of,
    outputs_of,
)

_shared = functools.lru_cache(maxsize=4096)(Description)


def _buffers_by_key(outputs: list[tuple[str, Any]]) -> list[tuple[str, Buffers | None]]:
    """The key is empty for an output that goes by its position."""
    return [
        ("" if name.partition("[")[0] == "output" else name, buffers_of(one))
        for name, one in outputs
    ]


class Call:
    def __init__(self, guard: Any, type_name: str, values: Iterable[tuple[str, Any]]) -> None:
        self._type_name = type_name
        try:
            with unnoticed() as readable:
                found = Values(values if readable else (), scalars_are_arrays=False)
        except Exception:  # a container changed under us, or a subclass raised
            found = Values(())
        self._inputs, self._arguments = tuple(found.arrays), tuple(found.arguments)
        self.scope = DescribedScope(guard, _shared(self._inputs, (), ()))

    def finish(self, result: object) -> None:
        try:
            with unnoticed() as readable:
                outputs = outputs_of(result)[:MOST_ITEMS] if readable else []
                arrays = Values(outputs).arrays
                buffers = _buffers_by_key(outputs) if self.scope.wants_sizes else []
        except Exception:
            arrays, buffers = [], []
        with suppress(Exception):
            self.scope.note(_shared(self._inputs, self._arguments, tuple(arrays)), buffers)
            if loggers and (block := self.scope.block(self._type_name)):
                for logger in dict.fromkeys(loggers):
                    logger.info("%s", block)


def described(
    guard: Any,
    type_name: str,
    values: Iterable[tuple[str, Any]],
    function: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    call, result = Call(guard, type_name, values), None
    try:
        with call.scope:
            result = function(*args, **kwargs)
        return result
    finally:
        call.finish(result)


async def described_await(
    guard: Any, type_name: str, values: Iterable[tuple[str, Any]], awaitable: Awaitable[Any]
) -> Any:
    call, result = Call(guard, type_name, values), None
    try:
        with call.scope:
            result = await awaitable
        return result
    finally:
        call.finish(result)
