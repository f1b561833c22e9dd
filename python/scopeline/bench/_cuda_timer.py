"""Takes samples with CUDA events, on PyTorch's current device and stream."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean, median
from time import perf_counter_ns
from typing import Any

import torch

from scopeline import Profiler, Row, scope
from scopeline.bench._machine import is_out_of_memory
from scopeline.bench._timer import ROOT, Block, Timer, Totals, scopes_inside

_QUEUED = 16  # samples between waits; more could fill the launch queue, which stalls the host
_FLUSH_TIMES_L2 = 4  # the cache does not evict strictly by age
_REPLAY_NS = 2e6  # long enough to hide the launch of the graph
_MOST_CAPTURED = 200

_cuda: Any = torch.cuda


class CudaTimer(Timer):
    def __init__(
        self,
        function: Callable[..., object],
        setup: Callable[[], object] | None,
        flush: bool,
        graph: bool,
    ) -> None:
        super().__init__(function, setup, _flusher() if flush else None)
        self._replays = graph
        self._replay: Callable[[], object] | None = None
        self._host_times: deque[float] = deque(maxlen=1024)
        self._pairs = [
            (_cuda.Event(enable_timing=True), _cuda.Event(enable_timing=True))
            for _ in range(_QUEUED)
        ]

    def prepare(self, call_ns: float) -> None:
        if self._replays:
            # Only the first call of a replay would find the cache flushed.
            most = _MOST_CAPTURED if self._flush is None else 1
            self.calls_per_sample = min(math.ceil(_REPLAY_NS / call_ns), most)
            self._replay = self._captured(self.calls_per_sample).replay
            self.time(1)  # the first replay uploads the graph
        self._host_times.clear()

    def time(self, samples: int) -> list[float]:
        times = []
        with scope(ROOT, device="cpu"):
            for done in range(0, samples, _QUEUED):
                times += self._timed(self._replay, min(_QUEUED, samples - done))
        return [max(time, 1) / self.calls_per_sample for time in times]

    def block(self, samples: int) -> Block:
        """Scopes get calls of their own, since their events lengthen a call."""
        times = self.time(samples)
        if self._replays:  # a replay runs no Python
            return Block(times, {}, fmean(times))
        scoped = min(samples, _QUEUED)
        with Profiler(device="cuda", events=0) as window:
            for _ in range(scoped):
                call = self.next_call()
                with scope(ROOT, device="cuda"):
                    call()
            _cuda.synchronize()
        scopes = scopes_inside(window.profile, lambda row: _stream_totals(row, row.calls / scoped))
        whole = scopes.pop((), None)
        return Block(times, scopes, whole.total_ns if whole else fmean(times))

    def launch_costs(self) -> tuple[float, float]:
        host_ns = median(self._host_times) / self.calls_per_sample
        return host_ns, median(self._timed(lambda: None, _QUEUED))

    def samples_in(self, seconds: float, call_ns: float) -> int:
        # Events and flushes take time too, which a short kernel's own does not show.
        return super().samples_in(seconds, max(call_ns, 50_000 / self.calls_per_sample))

    def _timed(self, instead: Callable[[], object] | None, samples: int) -> list[float]:
        """Of calls of the function, or of what runs `instead`."""
        pairs, stream = self._pairs[:samples], _cuda.current_stream()
        for start, end in pairs:
            call = self.next_call()
            launch = instead or call
            start.record(stream)
            began = perf_counter_ns()
            launch()
            queued = perf_counter_ns()
            end.record(stream)
            self._host_times.append(queued - began)
        _cuda.synchronize()
        return [start.elapsed_time(end) * 1e6 for start, end in pairs]

    def _captured(self, calls: int) -> Any:
        graph, side = _cuda.CUDAGraph(), _cuda.Stream()
        side.wait_stream(_cuda.current_stream())
        # The outer block also restores the current stream, which a failed capture does not.
        with _cuda.stream(side), scope(ROOT, device="cpu"):
            for _ in range(3):  # libraries allocate a workspace for each stream
                self.function()
            try:
                with _cuda.graph(graph, stream=side):
                    for _ in range(calls):
                        self.function()
            except RuntimeError as error:
                # A failed capture leaves the random generator unusable until one succeeds.
                with suppress(RuntimeError), _cuda.graph(_cuda.CUDAGraph(), stream=side):
                    torch.zeros(1, device="cuda")
                if is_out_of_memory(error):
                    raise
                raise ValueError(
                    "the call cannot be captured in a CUDA graph, as happens when it waits for "
                    f"the GPU: time it without graph ({str(error).splitlines()[0]})"
                ) from error
        _cuda.synchronize()
        return graph


def _flusher() -> Callable[[], object]:
    l2_bytes = _cuda.get_device_properties(_cuda.current_device()).L2_cache_size
    return torch.empty(_FLUSH_TIMES_L2 * l2_bytes, dtype=torch.int8, device="cuda").zero_


def _stream_totals(row: Row, calls: float) -> Totals | None:
    """From the means, since some calls may not have been timed on the GPU."""
    if not row.gpu:
        return None
    return Totals(calls, calls * row.gpu.mean_ns, calls * row.gpu.self_ns / row.gpu.calls)
