"""Whether a backward pass may run on several devices, each of which has a thread of autograd's."""

import time
from collections.abc import Callable, Iterable

import torch

_SECONDS_BETWEEN_LOOKS = 1


class Devices:
    def __init__(self, models: Callable[[], Iterable[torch.nn.Module | None]]) -> None:
        self._models = models
        self._next_look, self._are_several = 0.0, False

    def are_several(self) -> bool:
        if not torch.cuda.is_initialized():
            return False
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + _SECONDS_BETWEEN_LOOKS
            self._are_several = _gpus_in_use() > 1 or any(map(_is_spread, self._models()))
        return self._are_several


def _gpus_in_use() -> int:
    """A rank often has a context on GPU 0 that it never uses."""
    devices = range(torch.cuda.device_count())
    has_context = getattr(torch._C, "_cuda_hasPrimaryContext", lambda device: True)
    return sum(bool(has_context(one) and torch.cuda.memory_allocated(one)) for one in devices)


def _is_spread(model: torch.nn.Module | None) -> bool:
    parameters = () if model is None else model.parameters()
    with torch._C.DisableTorchFunction():
        return len({one.device for one in parameters if one.requires_grad and not one.is_meta}) > 1
