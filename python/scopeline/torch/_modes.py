"""Dispatch modes that only watch, and so change nothing of what PyTorch computes."""

import functools
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import torch

from scopeline._native import hide_own_modes
from scopeline.torch._untraced import untraced_alone

if TYPE_CHECKING:
    from torch.utils._python_dispatch import TorchDispatchMode
else:  # without it no mode is entered, and the package must still load
    _module = getattr(torch.utils, "_python_dispatch", None)
    TorchDispatchMode = getattr(_module, "TorchDispatchMode", object)


class _Thread(threading.local):
    entered = 0


_thread = _Thread()


class WatchingMode(TorchDispatchMode):
    """Only for the calling thread: a usual mode also sets flags that are the whole process's."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or else torch.compile would fall back to eager

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import Dynamo; this package is on its list to skip

    def __enter__(self) -> Any:
        _accept_higher_order_operators()
        torch._C._push_on_torch_dispatch_stack(self)
        _thread.entered += 1
        _hide()
        return self

    def __exit__(self, *exception: object) -> None:
        self.leave()

    def leave(self) -> bool:
        """False if the program has a mode of its own above it."""
        if modes()[-1:] != [self]:
            return False
        torch._C._pop_torch_dispatch_stack(None)
        _thread.entered -= 1
        _hide()
        return True


class Forwarding(WatchingMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*args, **kwargs or {})


@functools.cache
def _accept_higher_order_operators() -> None:
    """An older PyTorch raises for one such as torch.cond, under a mode that it has no rule for."""
    if hasattr(TorchDispatchMode, "supports_higher_order_operators"):
        return
    kind: Any = torch._ops.HigherOrderOperator
    dispatch = kind.dispatch

    def with_rule(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        for mode in modes():
            if isinstance(mode, WatchingMode):
                with suppress(AssertionError):  # it has one already
                    operator.py_impl(type(mode))(functools.partial(_watch, operator))
        return dispatch(operator, *args, **kwargs)

    kind.dispatch = untraced_alone(with_rule)


def _watch(operator: Any, mode: Any, /, *args: Any, **kwargs: Any) -> Any:
    return mode.__torch_dispatch__(operator, (), args, kwargs)


def modes() -> list[Any]:
    return list(map(torch._C._get_dispatch_stack_at, range(torch._C._len_torch_dispatch_stack())))


def is_watched() -> bool:
    """True even while PyTorch has set the thread's modes aside."""
    return _thread.entered > 0


def _hide() -> None:
    every = modes()
    hide_own_modes(len(every) * all(isinstance(mode, WatchingMode) for mode in every))
