"""Keeps our own frames from torch.compile, which meets them between a program's graphs."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

_F = TypeVar("_F", bound=Callable[..., Any])


def untraced(function: _F) -> _F:
    """With all that it calls, so it must not call the program."""
    return _skip(function, "SKIP")


def untraced_alone(function: _F) -> _F:
    """What it calls is compiled as usual, and a compiled caller can still inline it."""
    return _skip(function, "DEFAULT")


def _skip(function: _F, callees: str) -> _F:
    frames: Any = torch._C._dynamo.eval_frame
    actions = frames._FrameAction.SKIP, getattr(frames._FrameAction, callees)
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(*actions))
    return function
