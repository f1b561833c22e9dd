"""Just enough of `torch` and `cupy` for a profiler to find the current stream.

The caller puts the returned module in `sys.modules`. Neither module touches the driver. Each has a
`state` attribute through which a test steers and observes it.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any


class _Selection(threading.local):
    def __init__(self, device: int) -> None:
        self.device = device
        self.streams: dict[int, int] = {}


class FrameworkState:
    """The current device and stream of each thread, and a count of the calls that asked."""

    def __init__(self, *, device: int, default_stream: int, initialized: bool) -> None:
        self.initialized = initialized
        self.calls: Counter[str] = Counter()
        # Calls that would have made the real framework initialise CUDA.
        self.premature_calls: list[str] = []
        self._default_stream = default_stream
        self._selection = _Selection(device)

    def set_device(self, device: int) -> None:
        self._selection.device = device

    @contextmanager
    def stream(self, handle: int) -> Iterator[None]:
        """Make `handle` current for this thread and its current device."""
        streams, device = self._selection.streams, self._selection.device
        previous = streams.get(device, self._default_stream)
        streams[device] = handle
        try:
            yield
        finally:
            streams[device] = previous

    def answer_device(self, route: str) -> int:
        self.calls[route] += 1
        if not self.initialized:
            self.premature_calls.append(route)
        return self._selection.device

    def answer_stream(self, route: str, device: int | None) -> tuple[int, int]:
        current = self.answer_device(route)
        device = current if device in (None, -1) else device
        return self._selection.streams.get(device, self._default_stream), device


@dataclass(frozen=True)
class TorchStream:
    cuda_stream: int
    device_index: int = 0

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream


@dataclass(frozen=True)
class CupyStream:
    ptr: int
    device_id: int = 0


def make_torch(
    *, device: int = 0, initialized: bool = True, hip: str | None = None, raw_getter: bool = True
) -> ModuleType:
    """`hip` makes it a ROCm build; without `raw_getter` only the public route exists."""
    state = FrameworkState(device=device, default_stream=0, initialized=initialized)
    private = SimpleNamespace(_cuda_getDevice=lambda: state.answer_device("_cuda_getDevice"))
    if raw_getter:

        def current_raw_stream(device: int) -> int:
            return state.answer_stream("_cuda_getCurrentRawStream", device)[0]

        private._cuda_getCurrentRawStream = current_raw_stream

    def current_stream(device: int | None = None) -> TorchStream:
        return TorchStream(*state.answer_stream("current_stream", device))

    cuda = SimpleNamespace(
        is_initialized=lambda: state.initialized,
        current_device=lambda: state.answer_device("current_device"),
        current_stream=current_stream,
    )
    version = SimpleNamespace(hip=hip, cuda=None if hip else "13.0")
    return _module("torch", state=state, _C=private, cuda=cuda, version=version)


def make_cupy(*, device: int = 0, per_thread_default: bool = False) -> ModuleType:
    default_stream = 2 if per_thread_default else 0
    state = FrameworkState(device=device, default_stream=default_stream, initialized=True)

    def get_current_stream(device_id: int = -1) -> CupyStream:
        return CupyStream(*state.answer_stream("get_current_stream", device_id))

    runtime = SimpleNamespace(is_hip=False, getDevice=lambda: state.answer_device("getDevice"))
    cuda = SimpleNamespace(get_current_stream=get_current_stream, runtime=runtime)
    return _module("cupy", state=state, cuda=cuda)


def _module(name: str, **attributes: Any) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(attributes)
    return module
