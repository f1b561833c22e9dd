"""One described call. Inputs are read before its clock starts, and outputs after it stops."""

import functools
from collections.abc import Awaitable, Callable, Iterable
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

Sizes = list[tuple[str, Buffers | None]]

_shared = functools.lru_cache(maxsize=4096)(Description)


def _buffers_by_key(outputs: list[tuple[str, Any]]) -> Sizes:
    """The key is empty for an output that goes by its position."""
    return [
        ("" if name.partition("[")[0] == "output" else name, buffers_of(one))
        for name, one in outputs
    ]


class Inputs:
    """What a call was given. It can serve every call that is given the same."""

    def __init__(self, values: Iterable[tuple[str, Any]]) -> None:
        try:
            with unnoticed() as readable:
                found = Values(values if readable else (), scalars_are_arrays=False)
        except Exception:  # a container changed under us, or a subclass raised
            found = Values(())
        self._arrays, self._arguments = tuple(found.arrays), tuple(found.arguments)
        self.description = _shared(self._arrays, (), ())

    def with_result(self, result: object, wants_sizes: bool) -> tuple[Description, Sizes]:
        try:
            with unnoticed() as readable:
                outputs = outputs_of(result)[:MOST_ITEMS] if readable else []
                arrays = Values(outputs).arrays
                buffers = _buffers_by_key(outputs) if wants_sizes else []
        except Exception:
            arrays, buffers = [], []
        return _shared(self._arrays, self._arguments, tuple(arrays)), buffers


def read_inputs(values: Iterable[tuple[str, Any]]) -> Inputs:
    """A frame for torch.compile to skip. Python 3.13 may enter an __init__ unseen by it."""
    return Inputs(values)


def finish(scope: DescribedScope, type_name: str, inputs: Inputs, result: object) -> None:
    try:
        scope.note(*inputs.with_result(result, scope.wants_sizes))
        if loggers and (block := scope.block(type_name)):
            for logger in dict.fromkeys(loggers):
                logger.info("%s", block)
    except Exception:
        return


def described(
    guard: Any,
    type_name: str,
    values: Iterable[tuple[str, Any]] | Inputs,
    function: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    inputs, result = values if isinstance(values, Inputs) else read_inputs(values), None
    scope = DescribedScope(guard, inputs.description)
    try:
        with scope:
            result = function(*args, **kwargs)
        return result
    finally:
        finish(scope, type_name, inputs, result)


async def described_await(
    guard: Any, type_name: str, values: Iterable[tuple[str, Any]], awaitable: Awaitable[Any]
) -> Any:
    inputs, result = read_inputs(values), None
    scope = DescribedScope(guard, inputs.description)
    try:
        with scope:
            result = await awaitable
        return result
    finally:
        finish(scope, type_name, inputs, result)
