"""Finds what an autograd graph has saved, and unpacks nothing: that could recompute or copy."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from scopeline._recording.operators.values import members_of

_LEAF = 2**64 - 1
# A Python number that an operator has wrapped gives way to these, and a real tensor does not.
_NARROWER = {torch.float64: torch.float16, torch.int64: torch.int8}


def tensors_in(value: Any, depth: int = 3) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif depth:
        for _, member in members_of(value) or ():
            yield from tensors_in(member, depth - 1)


def nodes_under(roots: Iterable[Any], known: set[int]) -> list[tuple[int, Any]]:
    """With their numbers, oldest first. It goes no further than those that are `known`."""
    found: dict[Any, int] = {}
    pending = list(roots)
    while pending:
        if (node := pending.pop()) is None or node in found:
            continue
        if (number := node._sequence_nr()) != _LEAF and number not in known:
            found[node] = number
            pending += [edge[0] for edge in node.next_functions]
    return sorted(((number, node) for node, number in found.items()), key=lambda one: one[0])


def saved_by(node: Any) -> Iterator[torch.Tensor]:
    node_type: type = type(node)
    for name in _saving_attributes(node_type):
        try:
            held = getattr(node, name)
        except RuntimeError:  # a pass has freed it
            continue
        for saved in held if isinstance(held, tuple) else (held,):
            yield from _unpacked(saved)
    if isinstance(node, torch.autograd.function.BackwardCFunction):
        yield from tensors_in(vars(node), 2)


def _unpacked(saved: Any) -> Iterator[torch.Tensor]:
    data = getattr(saved, "data", None)
    if isinstance(data, torch.Tensor):
        if data.dim() or not _is_number(data):
            yield data
    elif type(data).__module__ == "torch.utils.checkpoint":
        for cell in saved.unpack_hook.__closure__ or ():  # its frame holds the inputs
            for given in getattr(cell.cell_contents, "saved_args", ()):
                yield from _unpacked(given) if type(given) is type(saved) else tensors_in(given)
    else:
        yield from tensors_in(data)  # as a hook of the program's has packed it


def _is_number(tensor: torch.Tensor) -> bool:
    narrow = _NARROWER.get(tensor.dtype)
    return narrow is not None and torch.result_type(tensor, _scalar_of(narrow)) is narrow


@functools.cache
def _scalar_of(dtype: torch.dtype) -> torch.Tensor:
    return torch.empty((), dtype=dtype, device="meta")


@functools.lru_cache(maxsize=2048)
def _saving_attributes(node_type: type) -> list[str]:
    return [name for name in dir(node_type) if name.startswith("_raw_saved_")]
