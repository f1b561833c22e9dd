"""A Python scope against the region timers of other profilers, each while it records."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from harness import Result, Sampler, medians, skipped, statement_timer
from python_scopes import single_guard

COUNT = 2_000


def torch_region(region: str) -> Sampler:
    torch = import_module("torch")
    names = {
        "_RecordFunctionFast": torch._C._profiler._RecordFunctionFast,
        "record_function": torch.profiler.record_function,
    }
    sampler = statement_timer([f'with {region}("a"): pass'], names, COUNT)

    def sample() -> float:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]):
            sampler()
            return sampler()

    return sample


def viztracer() -> Sampler:
    tracer = import_module("viztracer").VizTracer(verbose=0, log_sparse=True, register_global=False)
    # log_event records without the tracer's hook, which would slow it and everything else.
    sys.setprofile(None)
    threading.setprofile(None)
    sampler = statement_timer(['with log_event("a"): pass'], {"log_event": tracer.log_event}, COUNT)

    def sample() -> float:
        tracer.clear()
        result = sampler()
        assert tracer.parse() >= COUNT - 64
        return result

    return sample


def scope_profiler() -> Sampler:
    manager = import_module("scope_profiler").ProfileManager
    sampler = statement_timer(['with region("a"): pass'], {"region": manager.profile_region}, COUNT)

    def sample() -> float:
        with tempfile.TemporaryDirectory() as folder:
            with manager.session(file_path=str(Path(folder, "run.h5")), verbose=False):
                sampler()
                return sampler()

    return sample


def codetiming() -> Sampler:
    timer = import_module("codetiming").Timer
    sampler = statement_timer(['with Timer("a", logger=None): pass'], {"Timer": timer}, COUNT)

    def sample() -> float:
        timer.timers.clear()
        return sampler()

    return sample


PEERS: dict[str, Callable[[], Sampler]] = {
    "torch `_RecordFunctionFast`": lambda: torch_region("_RecordFunctionFast"),
    "torch `record_function`": lambda: torch_region("record_function"),
    "VizTracer `log_event`": viztracer,
    "scope-profiler": scope_profiler,
    "codetiming": codetiming,
}


def run() -> Iterator[Result]:
    samplers = {}
    for name, make in PEERS.items():
        try:
            samplers[name] = make()
        except ImportError as error:
            skipped(name, error)
    ns = medians({"ours": single_guard(), **samplers}, rounds=31)
    for name in sorted(samplers, key=ns.__getitem__):
        detail = f"{ns['ours']:.0f} ns, {ns[name]:,.0f} ns"
        speedup = ns[name] / ns["ours"]
        yield Result(f"Against {name}", speedup, "x faster", 8, 12, detail, higher_is_better=True)
