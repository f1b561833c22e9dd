"""Chooses the timer for a device."""

from collections.abc import Callable

from scopeline.bench._method import Method
from scopeline.bench._timer import Timer


def timer_for(function: Callable[[], object], method: Method) -> Timer:
    if method.device == "cpu":
        return Timer(function)
    from scopeline.bench._cuda_timer import CudaTimer

    return CudaTimer(function, method)
