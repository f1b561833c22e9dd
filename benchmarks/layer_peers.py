"""measure() against torch.utils.benchmark, and the FLOP counts against PyTorch's counter."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import product

from torch.utils.benchmark import Timer
from torch.utils.flop_counter import FlopCounterMode

from harness import Result
from scopeline.bench import measure
from scopeline.bench._backends import Backend
from scopeline.bench._built_in import BuiltIn
from scopeline.bench.layers import PRESETS
from scopeline.bench.layers._kinds import KINDS, Call

TIMED = ("encoder", 1, 40), ("decode", 2, 128), ("attention", 1, 128), ("norm", 1, 40)
SECONDS = 0.2


def against_torch(what: str, function: Callable[[], object], rounds: int) -> Result:
    timer = Timer("function()", globals={"function": function}, num_threads=1)
    samplers = [
        lambda: measure(function, seconds=SECONDS, threads=1).median_ns,
        lambda: timer.blocked_autorange(min_run_time=SECONDS).median * 1e9,
    ]
    pairs = []
    for number in range(rounds):
        times = {side: samplers[side]() for side in (number % 2, 1 - number % 2)}
        pairs.append((times[0], times[1]))
    # In pairs, because this machine's speed changes in steps that last for seconds.
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    ours, theirs = (statistics.median(side) / 1000 for side in zip(*pairs, strict=True))
    what = f"Apart from `torch.utils.benchmark`: {what}"
    return Result(what, 100 * abs(ratio - 1), "%", 3, detail=f"{ours:,.0f} and {theirs:,.0f} µs")


def medians(rounds: int = 21) -> Iterator[Result]:
    subject = BuiltIn(PRESETS["bert-base"], cross=False, seed=0)
    for layer, batch, length in TIMED:
        workload = subject.workload(Backend("torch"), Call(KINDS[layer], batch, length, length))
        yield against_torch(f"{layer}, {batch} x {length}", workload.function, rounds)


def flop_counts() -> Result:
    equal = []
    for architecture in PRESETS.values():
        subject = BuiltIn(architecture, cross=True, seed=0)
        for kind, backward in product(KINDS.values(), (False, True)):
            if not (backward and kind.cached):
                workload = subject.workload(
                    Backend("torch", backward=backward), Call(kind, 2, 9, 5)
                )
                with FlopCounterMode(display=False) as counter:
                    workload.function()
                equal.append(workload.flops == counter.get_total_flops())
    what = "FLOP counts that differ from `torch.utils.flop_counter`"
    return Result(what, equal.count(False), "", 0, detail=f"of {len(equal)}")


def default_run() -> Result:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "scopeline", "bench"], check=True, capture_output=True)
    return Result("`scopeline bench` with no argument", time.perf_counter() - start, " s", 30)


def run() -> Iterator[Result]:
    yield default_run()
    yield from medians()
    yield flop_counts()
