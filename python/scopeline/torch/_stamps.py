"""Finds the tensors among a call's outputs, to tie the call's notes to their graph."""

from typing import Any

import torch
from torch.overrides import has_torch_function_unary

from scopeline._native import Stamper, put_stamp
from scopeline._recording.operators.values import members_of


def stamper() -> Stamper:
    return Stamper(torch.Tensor, has_torch_function_unary, stamp_outputs)


def stamp_outputs(result: Any, stamp: object) -> None:
    with torch._C.DisableTorchFunction():
        if not _stamp_within(result, stamp, 3):
            _stamp_within(getattr(result, "__dict__", None), stamp, 2)  # such as a distribution


def _stamp_within(value: Any, stamp: object, depth: int) -> bool:
    """Whether it is a tensor or a container."""
    if isinstance(value, torch.Tensor):
        put_stamp(stamp, value)
        return True
    members = members_of(value) if depth else None
    for _, member in members or ():
        _stamp_within(member, stamp, depth - 1)
    return members is not None
