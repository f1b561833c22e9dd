"""One described call. Inputs are read before its clock starts, and outputs after it stops."""

import functools
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from scopeline._native import DescribedScope, Description
from scopeline._operators.arrays import unnoticed
from scopeline._operators.loggers import loggers
from scopeline._operators.values import MOST_ITEMS, Values, buffers_of, outputs_of

_shared = functools.lru_cache(maxsize=4096)(Description)


def _key_of(output: str) -> str:
    """Empty for an output that goes by its position."""
    return "" if output.partition("[")[0] == "output" else output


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
                measured = outputs if self.scope.wants_sizes else []
                buffers = [(_key_of(name), buffers_of(one)) for name, one in measured]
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
