"""What a module is called with. Most calls repeat an earlier one's shapes, and reuse its words."""

import dataclasses
import enum
import functools
import inspect
from collections import UserDict
from collections.abc import Hashable, Iterator
from typing import Any

import torch

from scopeline._native import Description
from scopeline._recording.operators.arrays import kind_of
from scopeline._recording.operators.calls import Inputs, Sizes
from scopeline._recording.operators.values import LONGEST_TEXT, text_of
from scopeline.torch._tree import unwrapped

_MOST_KNOWN, _MOST_VALUES = 16, 32
_TENSORS = torch.Tensor, torch.nn.Parameter
_NUMBERS = frozenset((type(None), bool, int, float))
_LOOKED_INTO = tuple, list, dict, UserDict, enum.Enum, str, complex


class CallsOfModule:
    def __init__(self, module: torch.nn.Module) -> None:
        inner = unwrapped(module)
        self._is_wrapper, self._parameters = inner is not module, _positional_names(inner)
        public = (item for item in vars(inner).items() if not item[0].startswith("_"))
        self._settings = [name for name, value in public if text_of(value) is not None]
        self._known: dict[Hashable, Inputs] = {}

    def inputs(
        self, module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Inputs:
        settings = list(
            map(vars(unwrapped(module) if self._is_wrapper else module).get, self._settings)
        )
        if (signature := _signature((*args, *kwargs.values(), *settings))) is None:
            return Inputs(self._named(args, kwargs, settings))
        if (known := self._known.get(key := (signature, *kwargs))) is None:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            known = self._known[key] = _RepeatedInputs(self._named(args, kwargs, settings))
        return known

    def _named(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], settings: list[Any]
    ) -> Iterator[tuple[str, Any]]:
        extra = (f"args[{at}]" for at in range(len(args)))
        given = *zip((*self._parameters, *extra), args, strict=False), *kwargs.items()
        yield from ((name, value) for name, value in given if value is not None)
        yield from zip(self._settings, settings, strict=True)


class _RepeatedInputs(Inputs):
    _latest: tuple[Hashable, Description] | None = None

    def with_result(self, result: object, wants_sizes: bool) -> tuple[Description, Sizes]:
        signature, latest = None if wants_sizes else _signature((result,)), self._latest
        if signature is not None and latest and latest[0] == signature:
            return latest[1], []
        described = super().with_result(result, wants_sizes)
        self._latest = signature, described[0]
        return described


def _signature(values: tuple[Any, ...]) -> Hashable:
    """Equal only for values that are described alike. None if that is not quick to tell."""
    if torch._C._is_tracing():
        return None
    try:
        with torch._C.DisableTorchFunction():
            return _signature_of_each(values, 2)
    except Exception:  # a nested tensor has no shape
        return None


def _signature_of_each(values: tuple[Any, ...], depth: int) -> tuple[Hashable, ...] | None:
    parts: list[Hashable] = []
    for value in values[:_MOST_VALUES]:
        cls: type = type(value)
        if cls in _TENSORS:
            parts.append((value.shape, value.dtype, value.device))
        elif cls in _NUMBERS or (cls is str and len(value) <= LONGEST_TEXT):
            parts.append((cls, value or repr(value)))  # -0.0 equals 0.0
        elif cls is tuple and depth and (inner := _signature_of_each(value, depth - 1)) is not None:
            parts.append((cls, inner))
        elif _is_only_named(cls):
            parts.append(cls)
        else:
            return None
    return tuple(parts) if len(parts) == len(values) else None


@functools.lru_cache(maxsize=1024)
def _is_only_named(cls: type) -> bool:
    """As a model's cache is."""
    is_setting = str(cls.__module__).partition(".")[0] in ("torch", "numpy")
    is_container = issubclass(cls, _LOOKED_INTO) or dataclasses.is_dataclass(cls)
    return not (is_setting or is_container or kind_of(cls))


def _positional_names(module: torch.nn.Module) -> list[str]:
    try:
        parameters = inspect.signature(module.forward).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
