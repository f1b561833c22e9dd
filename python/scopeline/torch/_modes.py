"""Dispatch modes that only watch, and so change nothing of what PyTorch computes."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from scopeline._native import hide_own_modes


class WatchingMode(TorchDispatchMode):
    """Only for the calling thread: a usual mode also sets flags that are the whole process's."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or else torch.compile would fall back to eager

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import Dynamo; this package is on its list to skip

    def __enter__(self) -> Any:
        torch._C._push_on_torch_dispatch_stack(self)
        _hide()
        return self

    def __exit__(self, *exception: object) -> None:
        self.leave()

    def leave(self) -> bool:
        """False if the program has a mode of its own above it."""
        if modes()[-1:] != [self]:
            return False
        torch._C._pop_torch_dispatch_stack(None)
        _hide()
        return True


def modes() -> list[Any]:
    return list(map(torch._C._get_dispatch_stack_at, range(torch._C._len_torch_dispatch_stack())))


def _hide() -> None:
    every = modes()
    hide_own_modes(len(every) * all(isinstance(mode, WatchingMode) for mode in every))
