"""How many samples and tokens a batch holds. Only shapes are read, so no device is waited for."""

from collections import UserDict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch

_MOST_PARTS, _DEEPEST = 16, 3
_ID_TYPES = torch.int64, torch.int32


Input = tuple[int | None, int | None, int]  # samples, tokens, and the tensor's identity


class Feed:
    """A DataLoader, over all its iterators."""

    def __init__(self, batch_size: object, workers: object) -> None:
        self.workers = workers if type(workers) is int else None
        self.is_for_evaluation: bool | None = None  # by the model call that it last fed
        self.has_just_started = False  # its next batch is an epoch's first
        self._size = batch_size if type(batch_size) is int else None
        self._has_been_full = False

    def samples_in(self, batch: object) -> int | None:
        with torch._C.DisableTorchFunction():
            shapes = [one.shape for one in _tensors_in(batch, _DEEPEST) if one.dim()]
        leading, size = {int(shape[0]) for shape in shapes}, self._size
        if size in leading:
            self._has_been_full = True
            return size
        if not self._has_been_full and any(shape[1:2] == (size,) for shape in shapes):
            return size  # time comes first
        if len(leading) != 1:
            return None
        (count,) = leading
        return count if size is None or count < size else None


def input_of(
    model: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> Input | None:
    with torch._C.DisableTorchFunction():
        first = kwargs.get("input_ids") if kwargs else None
        if not isinstance(first, torch.Tensor):
            first = args[0] if args else None
        if not isinstance(first, torch.Tensor):
            first = first_tensor_in((args, kwargs))
        if first is None:
            return None
        shape, are_ids = first.shape, first.dtype in _ID_TYPES
    if len(shape) < 2:  # one sample's features, or a number for each sample
        return None, None, id(first)
    is_time_first = len(shape) == 3 and vars(model).get("batch_first") is False
    tokens = int(shape.numel()) if are_ids and len(shape) == 2 else None
    return int(shape[is_time_first]), tokens, id(first)


def first_tensor_in(value: object) -> torch.Tensor | None:
    return next(_tensors_in(value, _DEEPEST + 1), None)


def _tensors_in(value: Any, depth: int) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
        return
    if isinstance(value, UserDict):  # as a tokenizer returns
        value = value.data
    if depth and isinstance(value, dict | list | tuple):
        for part in islice(dict.values(value) if isinstance(value, dict) else value, _MOST_PARTS):
            yield from _tensors_in(part, depth - 1)
