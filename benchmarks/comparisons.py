"""How often compare() raises a false alarm, and how often it finds a real change."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, cycle, islice

import numpy as np

from harness import Result, spin
from scopeline import scope
from scopeline.bench import compare, measure
from scopeline.bench.layers import Architecture, Layer
from scopeline.bench.layers._kernels import Kernels

SIZES = Architecture(hidden=256, heads=4, kv_heads=4, ffn=1024)
INPUT = 2, 32, SIZES.hidden
SLOWED = "ffn/gemm0", "self_attn/softmax", "ffn/gelu", "self_attn/qkv", "self_attn/out"


def layer_call(kernels: Kernels) -> Callable[[], object]:
    """With weights of its own, as two versions of a layer would have."""
    layer, x = Layer(SIZES, _kernels=kernels), kernels.random(INPUT)
    return lambda: layer(x, causal=True)


def slowing(name: str, extra: float) -> Kernels:
    """Makes one scope take that share longer."""

    @contextmanager
    def stretched() -> Iterator[None]:
        with scope(name):
            start = time.perf_counter()
            yield
            spin(extra * (time.perf_counter() - start))

    kernels = Kernels()
    kernels.scope = lambda entered: stretched() if entered == name else scope(entered)
    return kernels


def false_alarms(trials: int = 100, seconds: float = 1.0) -> Result:
    alarms, scopes = 0, 0
    for _ in range(trials):
        found = compare(layer_call(Kernels()), layer_call(Kernels()), seconds=seconds, threads=1)
        alarms += bool(found.flagged)
        scopes = len(found.changes) - 1
    what = f"The same code on both sides: comparisons of {trials} with anything flagged"
    return Result(what, alarms, "", 0.01 * trials, detail=f"{scopes} scopes, {seconds:g} s each")


def detections(trials: int = 20, seconds: float = 10.0) -> Iterator[Result]:
    hits = strays = 0
    for path in islice(cycle(SLOWED), trials):
        block, name = path.split("/")
        sides = (layer_call(slowing(name, extra)) for extra in (0.0, 0.1))
        found = compare(*sides, seconds=seconds, threads=1)
        hits += found[path].verdict == "slower"
        strays += any(change.parts not in ((), (block,), (block, name)) for change in found.flagged)
    what = f"One scope 10% slower: comparisons of {trials} that find it"
    detail = f"{len(SLOWED)} scopes in turn, {seconds:g} s each"
    yield Result(what, hits, "", 0.95 * trials, detail=detail, higher_is_better=True)
    yield Result("Those that also flag a scope that does not contain it", strays, "")


def with_rare_cost(period: int, extra: float) -> Callable[[], object]:
    """On average a call takes that share longer, and all of it falls in one call of `period`."""
    call, calls = layer_call(Kernels()), count()
    usual = measure(call, seconds=0.1, threads=1).median_ns / 1e9

    def spiking() -> object:
        if next(calls) % period == 0:
            spin(extra * period * usual)
        return call()

    return spiking


def rare_costs(trials: int = 20, seconds: float = 10.0) -> Result:
    sides = ((layer_call(Kernels()), with_rare_cost(11, 0.1)) for _ in range(trials))
    verdicts = [compare(*pair, seconds=seconds, threads=1).whole.verdict for pair in sides]
    what = f"10% slower through every 11th call: comparisons of {trials} that find it"
    hits, detail = verdicts.count("slower"), f"{seconds:g} s each"
    return Result(what, hits, "", 0.95 * trials, detail=detail, higher_is_better=True)


def cold_caches() -> Result:
    values = np.ones(1 << 17, np.float32)
    warm, cold = (measure(values.max, flush=flush, threads=1).median_ns for flush in (False, True))
    what, detail = (
        "Reading 512 kB with `flush=True`, against without",
        f"{cold / 1e3:.0f} and {warm / 1e3:.0f} µs",
    )
    return Result(what, cold / warm, "x", detail=detail)


def run() -> Iterator[Result]:
    yield false_alarms()
    yield from detections()
    yield rare_costs()
    yield cold_caches()
