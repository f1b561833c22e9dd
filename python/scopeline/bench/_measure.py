"""Times one function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import fmean, median
from time import perf_counter

import numpy as np

from scopeline import Profiler
from scopeline._arguments import check_choice, check_count
from scopeline._optional import needing
from scopeline.bench._bandwidth import bandwidth
from scopeline.bench._machine import loop_ns
from scopeline.bench._measurement import Measurement, ScopeTime, Value, tree_order
from scopeline.bench._method import DTYPES, Method, check_callable, check_threads
from scopeline.bench._peak import Peak
from scopeline.bench._state import current_threads, likely_library, preserved, torch_settings
from scopeline.bench._statistics import FEWEST_SAMPLES, has_drift, is_noisy, series_interval
from scopeline.bench._timer import Block, warm_up

_BLOCKS = 12
_LAUNCH_BOUND = 0.8


@dataclass(frozen=True)
class Workload:
    function: Callable[..., object]
    tokens: int | None
    flops: int | None
    library: str  # with dtype, it decides the peak
    dtype: str
    settings: Mapping[str, Value] = field(default_factory=dict)
    bytes: int | None = None
    release: Callable[[], None] = lambda: None


def measure(
    fn: Callable[..., object],
    *,
    setup: Callable[[], object] | None = None,
    seconds: float = 1.0,
    threads: int | None = None,
    device: str = "cpu",
    flush: bool = False,
    graph: bool = False,
    tokens: int | None = None,
    flops: int | None = None,
    bytes: int | None = None,
    dtype: str = "float32",
) -> Measurement:
    """Warms `fn` up, and then times it and the scopes in it for about `seconds`.

    `tokens`, `flops` and the `bytes` read and written are those of one call, and give rates. With
    `flops`, the matrix-product peak is measured too, in `dtype`, and with `bytes` the bandwidth.
    Before each call and outside its time, `setup` runs and `flush` empties the caches. `fn` gets
    what `setup` returns, if it takes arguments. On device="cuda", `graph` replays the calls from a
    CUDA graph.
    """
    method = Method(seconds, device, flush, graph, setup)
    workload = users_workload(fn, tokens, flops, bytes, dtype)
    peak = Peak(workload.library, dtype, method)
    return measure_workload(workload, method, check_threads(threads), peak)


def users_workload(
    function: Callable[..., object],
    tokens: int | None,
    flops: float | None,
    moved: float | None,
    dtype: str,
) -> Workload:
    check_callable("what is measured", function)
    check_choice("dtype", dtype, DTYPES)
    if dtype == "bfloat16":
        with needing("torch", "bfloat16"):
            import torch  # noqa: F401
    flops, moved = (round(one) if isinstance(one, float) else one for one in (flops, moved))
    return Workload(
        function,
        None if tokens is None else check_count("tokens", tokens, 0, 2**63),
        None if flops is None else check_count("flops", flops, 0, 2**80),
        likely_library(),
        dtype,
        bytes=None if moved is None else check_count("bytes", moved, 0, 2**63),
    )


def measure_workload(
    workload: Workload, method: Method, threads: int | None, peak: Peak
) -> Measurement:
    timer = method.timer(workload.function)
    # With a recording open, a perf_guard in the function is a scope and prints nothing.
    with preserved(threads), Profiler(events=0):
        threads = threads or current_threads(workload.library)
        settings = {
            **method.settings(),
            **(torch_settings() if workload.library == "torch" else {}),
        }
        if workload.flops is not None and not peak.gflops:
            peak.measure()
        bandwidths = _bandwidth_for(workload, method)

        call_ns, steady = warm_up(timer, method.seconds)
        timer.prepare(call_ns)
        blocks, times, until = list[Block](), list[float](), perf_counter() + method.seconds
        loops = []
        while perf_counter() < until or len(times) < FEWEST_SAMPLES:
            loops.append(loop_ns())
            blocks.append(timer.block(timer.samples_in(method.seconds / _BLOCKS, call_ns)))
            times += blocks[-1].times
            call_ns = fmean(blocks[-1].times)
        host_ns, floor_ns = timer.launch_costs()
        if workload.flops is not None:
            peak.measure()
        bandwidths += _bandwidth_for(workload, method)

    middle = median(times)
    low, high = series_interval(times)
    flags = {
        "unsteady": not steady,
        "drift": has_drift(times),
        "noisy": is_noisy(times),
        "launch-bound": host_ns is not None and host_ns > _LAUNCH_BOUND * middle,
    }
    return Measurement(
        parameters={},
        threads=threads,
        median_ns=middle,
        low_ns=low,
        high_ns=high,
        p99_ns=float(np.quantile(times, 0.99)),
        mean_ns=fmean(times),
        samples=len(times),
        calls_per_sample=timer.calls_per_sample,
        host_ns=host_ns,
        floor_ns=floor_ns,
        tokens=workload.tokens,
        flops=workload.flops,
        peak_gflops=None if workload.flops is None else peak.gflops,
        flags=tuple(flag for flag, raised in flags.items() if raised),
        scopes=_breakdown(blocks),
        settings={**settings, **workload.settings},
        bytes=workload.bytes,
        peak_gbytes_per_second=max(bandwidths, default=None),
        loop_ns=median(loops),
    )


def _bandwidth_for(workload: Workload, method: Method) -> list[float]:
    return [] if workload.bytes is None else [bandwidth(workload.bytes, workload.library, method)]


def _breakdown(blocks: list[Block]) -> tuple[ScopeTime, ...]:
    samples = [len(block.times) for block in blocks]
    whole = fmean([block.scoped_ns for block in blocks], samples)
    scopes = []
    for parts in tree_order(parts for block in blocks for parts in block.scopes):
        calls, total, own = (
            fmean([getattr(block.scopes.get(parts), figure, 0) for block in blocks], samples)
            for figure in ("calls", "total_ns", "self_ns")
        )
        scopes.append(ScopeTime(parts, calls, total, own, 100 * total / whole if whole else 0.0))
    return tuple(scopes)
