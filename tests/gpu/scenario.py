"""What every program that runs against the stand-in driver starts with."""

# ruff: noqa: F401
import asyncio
import os
import sys
import threading
import time
import weakref

from gpu.driver import PER_THREAD_STREAM, CaptureMode, StandIn, on_new_thread
from gpu.frameworks import CupyStream, TorchStream, make_cupy, make_torch
from scopeline import Profiler, compat, perf_guard, scope
from support.controls import set_gpu_wait

MS = 1_000_000


def application(device=1, **options):
    """An initialised driver whose clock moves only when told, so that every time is exact.

    Device 0 is left inactive, to catch anyone who assumes it.
    """
    gpu = StandIn(exit_linger_ns=0, **options)
    gpu.set_manual_clock()
    gpu.set_tick(1, device)
    gpu.context = gpu.use_device(device)
    return gpu


def kernel(gpu, name, stream, nanoseconds=MS):
    with scope(name, stream=stream):
        gpu.launch(stream, nanoseconds)


def finish(gpu, profiler):
    gpu.advance(10**12)
    return profiler.stop()


def gpu_ms(profile):
    """{path: GPU milliseconds}, to the nearest microsecond."""
    return {row.path: row.gpu and round(row.gpu_ns / MS, 3) for row in profile.rows()}


def expect(actual, expected):
    assert actual == expected, f"{actual!r} != {expected!r}"


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def measured(profiler, path):
    profile = profiler.snapshot()
    return profile[path].gpu.calls if path in profile and profile[path].gpu else 0


def gpu_spans(profile):
    events = profile.events()
    return events[[stream is not None for stream in events["stream"]]]
