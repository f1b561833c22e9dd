"""Tells the runtime the kind of tensors. It keeps none of them alive."""

import weakref
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, partial
from typing import Any

import torch

from scopeline._model.tensors import CAPACITY
from scopeline._native import label_tensors, note_machine, release_tensor
from scopeline.torch._storages import dense_parts

_HOST = -1


class Kind(IntEnum):
    """As TensorKind in the runtime."""

    PARAMETER = 1
    GRADIENT = 2
    OPTIMIZER = 3
    ACTIVATION = 4


# Storages that no allocator has reported, such as those of NumPy arrays and mapped files.
watched: dict[int, weakref.ref[Any]] = {}


def label(kind: Kind, owned: Iterable[tuple[torch.Tensor, int]]) -> None:
    """Each tensor comes with its owner, which TensorLabel in the runtime explains."""
    storages, labels = [], []
    for tensor, owner in owned:
        try:
            for part in dense_parts(tensor):
                device = _HOST if part.is_cpu else part.get_device() if part.is_cuda else None
                storage = part.untyped_storage()
                if (
                    device is not None
                    and (size := storage.nbytes())
                    and storage.device.type != "meta"
                ):
                    # What can be resized is the allocator's, which would have reported a new one.
                    is_earlier = kind is not Kind.ACTIVATION and storage.resizable()
                    labels.append((device, storage.data_ptr(), size, owner, is_earlier))
                    storages.append(storage)
        except (RuntimeError, ValueError):  # it has no storage, or is not yet initialised
            continue
    for at in label_tensors(kind, labels):
        address = labels[at][1]
        watched[address] = weakref.ref(storages[at], partial(_release, address))
    for device in {one[0] for one in labels} - {_HOST}:
        _note_capacity(device)


def address_of(tensor: torch.Tensor) -> int:
    try:
        return dense_parts(tensor)[0].untyped_storage().data_ptr()
    except (RuntimeError, ValueError, IndexError):
        return 0


def _release(address: int, _: object) -> None:
    if watched.pop(address, None) is not None:
        release_tensor(address)


@cache
def _note_capacity(device: int) -> None:
    note_machine(CAPACITY, f"cuda:{device}", torch.cuda.get_device_properties(device).total_memory)
