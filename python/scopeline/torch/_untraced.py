"""Keeps our own frames from torch.compile, which meets them between a program's graphs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

_F = TypeVar("_F", bound=Callable[..., Any])


def untraced(function: _F) -> _F:
    """With all that it calls, so it must not call the program."""
    if skip_frames(function, "SKIP") or not hasattr(_frames(), "set_eval_frame"):
        return function
    set_compiler = _frames().set_eval_frame

    @functools.wraps(function)
    @untraced_alone
    def without_compiler(*args: Any, **kwargs: Any) -> Any:
        compiler = set_compiler(None)
        try:
            return function(*args, **kwargs)
        finally:
            set_compiler(compiler)

    return cast(_F, without_compiler)


def untraced_alone(function: _F) -> _F:
    """What it calls is compiled as usual, and a compiled caller can still inline it."""
    skip_frames(function, "DEFAULT")
    return function


def skip_frames(function: Callable[..., Any], callees: str) -> bool:
    """False if this PyTorch takes no word on the callees, as before 2.7."""
    frames = _frames()
    try:
        actions = frames._FrameAction.SKIP, getattr(frames._FrameAction, callees)
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(*actions))
    except AttributeError:
        if hasattr(frames, "skip_code"):
            frames.skip_code(function.__code__)
        return False
    return True


def _frames() -> Any:
    return getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
