"""All that can decide how much work a call is, apart from the values in its tensors."""

import enum
import functools
import types
from collections import UserDict, deque
from collections.abc import Hashable, Iterable
from typing import Any

import torch

_PLAIN = frozenset((type(None), bool, int, float, str, torch.dtype, torch.device, torch.Size))
_ONLY_NAMED = torch.nn.Module, type, types.FunctionType, types.MethodType, types.ModuleType
_OF_EVERY_MODULE = vars(torch.nn.Module()).keys() - {"training", "_parameters", "_buffers"}
_DEEPEST, _MOST_ITEMS = 5, 256


def signature_of_call(
    module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Hashable:
    state = [value for name, value in vars(module).items() if name not in _OF_EVERY_MODULE]
    casts = torch._C._is_any_autocast_enabled() and [
        torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
        for device in ("cpu", "cuda")
    ]
    with torch._C.DisableTorchFunction():
        given = _each((*args, *kwargs.values(), *state, casts), _DEEPEST)
    return given, *kwargs, torch.is_grad_enabled()


def signature_of_nodes(nodes: Iterable[Any]) -> Hashable:
    """By the shapes of their operators' outputs and inputs."""
    with_inputs = (one for node in nodes for one in (node, *dict(node.next_functions)) if one)
    return tuple(tuple(output.shape) for one in with_inputs for output in one._input_metadata)


def _each(values: Iterable[Any], depth: int) -> Hashable:
    return tuple([one if type(one) in _PLAIN else _of(one, depth) for one in values])


def _of(value: Any, depth: int) -> Hashable:
    if isinstance(value, torch.Tensor):
        shapes = tuple(one.shape for one in value.unbind()) if value.is_nested else value.shape
        return shapes, value.dtype, value.device, value.requires_grad
    cls: type = type(value)
    if depth == 0 or _is_only_named(cls):
        return cls
    if isinstance(value, list | tuple | deque | dict | UserDict):
        items = value.values() if isinstance(value, dict | UserDict) else value
        return _each(items, depth - 1) if len(value) <= _MOST_ITEMS else len(value)
    if isinstance(value, enum.Enum | int | float):
        return value
    if cls.__module__ == "numpy" and hasattr(cls, "shape"):
        return cls, value.shape or value.item()
    return cls, _of(getattr(value, "__dict__", ()), depth - 1)  # such as a cache of keys and values


@functools.lru_cache(maxsize=1024)
def _is_only_named(cls: type) -> bool:
    """A configuration is large, and stays as the model was built."""
    return issubclass(cls, _ONLY_NAMED) or cls.__name__.endswith(("Config", "Logger"))
