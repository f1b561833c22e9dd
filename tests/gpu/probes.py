"""Asks a driver, real or stand-in, the questions on which the stand-in's behaviour rests.

    PYTHONPATH=tests python -m gpu.probes [--stand-in] [probe ...]

Prints one JSON document. Some probes misuse the driver on purpose, so each has its own process.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_float, c_int, c_uint64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

from gpu.driver import (
    AS_MEASURED,
    EVENT_WITHOUT_TIMING,
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    PROFILER_FUNCTIONS,
    RECORD_EXTERNAL,
    SONAME,
    CaptureMode,
    Driver,
    DriverError,
    StandIn,
    build,
    on_new_thread,
    run_isolated,
)

Findings = dict[str, Any]

MILLISECOND = 1_000_000


def code_of(action: Callable[[], object]) -> int:
    try:
        action()
    except DriverError as error:
        return error.code
    return 0


def spread(values: Iterable[float]) -> Findings:
    ordered = sorted(values)
    return {"median": statistics.median(ordered), "p99": ordered[len(ordered) * 99 // 100]}


def warm_stream(driver: Driver, *, blocking: bool = False) -> int:
    stream = driver.create_stream(blocking=blocking)
    driver.launch(stream, 1000)
    driver.synchronize(stream)
    return stream


def finished_pair(driver: Driver, stream: int) -> tuple[int, int]:
    start = driver.record(stream)
    driver.launch(stream, 100_000)
    end = driver.record(stream)
    driver.synchronize(stream)
    return start, end


def read_pair(driver: Driver, start: int, end: int) -> Findings:
    findings: Findings = {"query_end": driver.query(end)}
    for function in filter(driver.exports, ("cuEventElapsedTime", "cuEventElapsedTime_v2")):
        milliseconds = c_float()
        code = driver.call(function, byref(milliseconds), start, end)
        findings[function] = {"code": code, "ms": None if code else milliseconds.value}
    return findings


def context_id(driver: Driver, context: int) -> Findings:
    identity = c_uint64()
    code = driver.call("cuCtxGetId", context, byref(identity))
    return {"code": code, "id": None if code else identity.value}


def succeeds_in_child(action: Callable[[], object]) -> bool:
    child = os.fork()
    if child == 0:
        status = 1
        try:
            status = int(code_of(action) != 0)
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


def attach(driver: Driver) -> Findings:
    """What can be asked without initialising the driver or creating a context."""
    relax = partial(driver.exchange_capture_mode, CaptureMode.RELAXED)
    findings: Findings = {
        "missing": [name for name in PROFILER_FUNCTIONS if not driver.exports(name)],
        "version": driver.fetch("cuDriverGetVersion"),
        "get_current_before_init": code_of(driver.current_context),
        "exchange_before_init": on_new_thread(lambda: code_of(relax)),
        "child_works_after_probing": succeeds_in_child(driver.use_device),
    }
    driver.init()
    return findings | {
        "context_after_init": driver.current_context(),
        "exchange_after_init": code_of(relax),
        "exchange_activates_context": driver.is_active(),
        "child_works_after_init": succeeds_in_child(driver.use_device),
    }


def cold_thread(driver: Driver) -> Findings:
    """Each call as the first act of a thread that has no context."""
    context = driver.use_device()
    stream = warm_stream(driver)
    start, end = finished_pair(driver, stream)
    actions: dict[str, Callable[[], object]] = {
        "get_device": partial(driver.fetch, "cuCtxGetDevice"),
        "get_id_of_current": partial(driver.fetch, "cuCtxGetId", None),
        "get_id": partial(driver.fetch, "cuCtxGetId", context),
        "pop": partial(driver.fetch, "cuCtxPopCurrent_v2"),
        "create_stream": driver.create_stream,
        "create_event": driver.create_event,
        "query": partial(driver.check, "cuEventQuery", end),
        "synchronize": partial(driver.check, "cuEventSynchronize", end),
        "elapsed": partial(driver.elapsed_ms, start, end),
        "destroy": partial(driver.check, "cuEventDestroy_v2", driver.create_event()),
    }
    handles = {"0": 0, "legacy": LEGACY_STREAM, "per_thread": PER_THREAD_STREAM, "created": stream}
    for name, handle in handles.items():
        for function in ("cuStreamGetCtx", "cuStreamGetId", "cuStreamIsCapturing"):
            actions[f"{function}/{name}"] = partial(driver.fetch, function, handle)
        actions[f"record/{name}"] = partial(driver.record, handle, driver.create_event())

    def attempt(action: Callable[[], object]) -> Findings:
        return {"code": code_of(action), "binds_context": driver.current_context() != 0}

    return {name: on_new_thread(partial(attempt, action)) for name, action in actions.items()}


def event_states(driver: Driver) -> Findings:
    """Queries and elapsed times for every state a pair can be in."""
    first_context = driver.use_device()
    stream = warm_stream(driver)
    start, end = finished_pair(driver, stream)
    untimed = driver.record(stream, driver.create_event(EVENT_WITHOUT_TIMING))
    _, on_other_stream = finished_pair(driver, driver.create_stream())
    driver.synchronize()
    findings = {
        "complete": read_pair(driver, start, end),
        "reversed": read_pair(driver, end, start),
        "same_event": read_pair(driver, end, end),
        "never_recorded": read_pair(driver, start, driver.create_event()),
        "without_timing": read_pair(driver, start, untimed),
        "two_streams": read_pair(driver, start, on_other_stream),
    }
    driver.launch(stream, 200 * MILLISECOND)
    findings["pending"] = read_pair(driver, start, driver.record(stream))
    driver.synchronize()

    driver.create_context()
    foreign_stream = driver.create_stream()
    _, foreign = finished_pair(driver, foreign_stream)
    findings["other_context_current"] = read_pair(driver, start, end)
    findings["record_on_foreign_stream"] = {
        "code": driver.call("cuEventRecord", end, foreign_stream)
    }
    driver.set_context(first_context)
    findings["after_failed_record"] = read_pair(driver, start, end)
    findings["two_contexts"] = read_pair(driver, start, foreign)
    return findings


def resolution(driver: Driver) -> Findings:
    """The duration of an empty pair, the clock's tick, and whether markers cost overlap."""
    driver.use_device()
    streams = [warm_stream(driver) for _ in range(16)]
    pairs = [(driver.create_event(), driver.create_event()) for _ in range(200)]

    def empty_pairs(backlog: int) -> list[int]:
        driver.launch(streams[0], backlog)
        for event in itertools.chain.from_iterable(pairs):
            driver.record(streams[0], event)
        driver.synchronize()
        return [round(driver.elapsed_ms(*pair) * MILLISECOND) for pair in pairs]

    def parallel_kernels_ms(*, timed: bool) -> float:
        began = time.perf_counter_ns()
        for _ in range(4):
            for stream, (start, end) in zip(streams, pairs, strict=False):
                if timed:
                    driver.record(stream, start)
                driver.launch(stream, 5 * MILLISECOND)
                if timed:
                    driver.record(stream, end)
        driver.synchronize()
        return (time.perf_counter_ns() - began) / MILLISECOND

    idle, backlogged = empty_pairs(0), empty_pairs(50 * MILLISECOND)
    return {
        "idle_pair_ns": spread(idle),
        "backlogged_pair_ns": spread(backlogged),
        # Longer results have lost whole nanoseconds to float32.
        "tick_ns": math.gcd(*(value for value in idle + backlogged if value < MILLISECOND)),
        "parallel_ms": parallel_kernels_ms(timed=False),
        "parallel_timed_ms": parallel_kernels_ms(timed=True),
    }


def call_costs(driver: Driver) -> Findings:
    """Nanoseconds per call through ctypes; `cuDriverGetVersion` shows the share of ctypes.

    With several threads the figures include waits for the GIL, so they are only upper bounds.
    """
    context = driver.use_device()
    watched = finished_pair(driver, warm_stream(driver))[1]

    def time_calls(_: int) -> dict[str, list[int]]:
        driver.set_context(context)
        driver.exchange_capture_mode(CaptureMode.RELAXED)
        stream = driver.create_stream()
        start, end = finished_pair(driver, stream)
        number, wide, handle, real = c_int(), c_uint64(), c_void_p(), c_float()
        created = c_void_p()
        calls = {
            "cuDriverGetVersion": (byref(number),),
            "cuCtxGetCurrent": (byref(handle),),
            "cuCtxGetDevice": (byref(number),),
            "cuCtxGetId": (context, byref(wide)),
            "cuCtxPushCurrent_v2": (context,),
            "cuCtxPopCurrent_v2": (byref(handle),),
            "cuStreamGetCtx": (stream, byref(handle)),
            "cuStreamGetId": (stream, byref(wide)),
            "cuStreamIsCapturing": (stream, byref(number)),
            "cuThreadExchangeStreamCaptureMode": (byref(c_int(CaptureMode.RELAXED)),),
            "cuEventCreate": (byref(created), 0),
            "cuEventRecord": (created, stream),
            "cuEventDestroy_v2": (created,),
            "cuEventQuery": (end,),
            "cuEventElapsedTime": (byref(real), start, end),
            "cuEventElapsedTime_v2": (byref(real), start, end),
        }
        samples: dict[str, list[int]] = {name: [] for name in calls if driver.exports(name)}
        for _ in range(300):
            for name, durations in samples.items():
                function, arguments = getattr(driver.library, name), calls[name]
                began = time.perf_counter_ns()
                code = function(*arguments)
                durations.append(time.perf_counter_ns() - began)
                if code:
                    raise DriverError(name, code)
        return samples

    def poll(stop: threading.Event) -> None:
        driver.set_context(context)
        while not stop.wait(100e-6):
            driver.query(watched)

    def measure(threads: int, *, polled: bool) -> Findings:
        stop = threading.Event()
        with ThreadPoolExecutor(threads + 1) as pool:
            if polled:
                pool.submit(poll, stop)
            try:
                runs = list(pool.map(time_calls, range(threads)))
            finally:
                stop.set()
        return {name: spread(value for run in runs for value in run[name]) for name in runs[0]}

    return {
        f"threads={threads}/polled={polled}": measure(threads, polled=polled)
        for threads, polled in itertools.product((1, 8), (False, True))
    }


def many_events(driver: Driver) -> Findings:
    """Host memory per event, and how many records fit behind a kernel before one blocks."""

    def resident_bytes() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    driver.use_device()
    stream = warm_stream(driver)
    events = (c_uint64 * 100_000)()
    before = resident_bytes()
    for index in range(len(events)):
        events[index] = driver.record(stream)
    driver.synchronize()
    bytes_per_event = (resident_bytes() - before) / len(events)

    driver.launch(stream, 1000 * MILLISECOND)
    first_blocked = None
    for index, event in enumerate(events[:10_000]):
        began = time.perf_counter_ns()
        driver.record(stream, event)
        if time.perf_counter_ns() - began > 200 * MILLISECOND:
            first_blocked = index
            break
    driver.synchronize()
    return {"host_bytes_per_event": bytes_per_event, "first_blocked_record": first_blocked}


def during_capture(
    driver: Driver, stream: int, mode: CaptureMode, action: Callable[[], object]
) -> Findings:
    driver.begin_capture(stream, mode)
    driver.launch(stream, 1000)
    code = code_of(action)
    return {"code": code, "end_capture": code_of(partial(driver.end_capture, stream))}


def capture_modes(driver: Driver) -> Findings:
    """Which calls on unrelated events break a capture, for each pair of modes."""
    context = driver.use_device()
    side = warm_stream(driver)
    start, end = finished_pair(driver, side)
    operations: dict[str, Callable[[int], object]] = {
        "create": lambda _: driver.create_event(),
        "create_stream": lambda _: driver.create_stream(),
        "record": lambda spare: driver.record(side, spare),
        "query": lambda _: driver.check("cuEventQuery", end),
        "elapsed": lambda _: driver.elapsed_ms(start, end),
        "synchronize": lambda _: driver.check("cuEventSynchronize", end),
        "destroy": lambda spare: driver.check("cuEventDestroy_v2", spare),
    }

    def in_mode(mode: CaptureMode, operation: str, spare: int) -> None:
        driver.set_context(context)
        previous = driver.exchange_capture_mode(mode)
        try:
            operations[operation](spare)
        finally:
            driver.exchange_capture_mode(previous)

    findings = {}
    cells = itertools.product(CaptureMode, CaptureMode, ("same", "other"), operations)
    for capture_mode, thread_mode, thread, operation in cells:
        action = partial(in_mode, thread_mode, operation, driver.create_event())
        if thread == "other":
            action = partial(on_new_thread, action)
        cell = f"capture={capture_mode.name}/{thread}_thread={thread_mode.name}/{operation}"
        findings[cell] = during_capture(driver, driver.create_stream(), capture_mode, action)
    return findings


def captured_events(driver: Driver) -> Findings:
    """The legacy stream beside a capture, and events recorded inside one."""
    driver.use_device()
    warm_stream(driver)
    findings: Findings = {}
    capture = partial(during_capture, driver, mode=CaptureMode.RELAXED)
    on_legacy = {
        "is_capturing": partial(driver.fetch, "cuStreamIsCapturing", LEGACY_STREAM),
        "record": partial(driver.record, LEGACY_STREAM, driver.create_event()),
    }
    for blocking, name in itertools.product((True, False), on_legacy):
        stream = driver.create_stream(blocking=blocking)
        findings[f"legacy_{name}/blocking={blocking}"] = capture(stream, action=on_legacy[name])

    stream = driver.create_stream()
    findings["query_captured"] = capture(
        stream, action=lambda: driver.check("cuEventQuery", driver.record(stream))
    )

    def record_external(event: int, stream: int) -> None:
        driver.check("cuEventRecordWithFlags", event, stream, RECORD_EXTERNAL)

    for name, record in (
        ("plain", partial(driver.check, "cuEventRecord")),
        ("external", record_external),
    ):
        stream, start, end = driver.create_stream(), driver.create_event(), driver.create_event()
        driver.begin_capture(stream)
        record(start, stream)
        driver.launch(stream, MILLISECOND)
        record(end, stream)
        driver.replay(driver.end_capture(stream), stream)
        driver.synchronize(stream)
        findings[f"{name}_after_replay"] = read_pair(driver, start, end)
    findings["external_outside_capture"] = code_of(
        partial(record_external, driver.create_event(), stream)
    )
    return findings


def fault(driver: Driver) -> Findings:
    """What each call answers once a kernel has crashed."""
    context = driver.use_device()
    stream = warm_stream(driver)
    start, end = finished_pair(driver, stream)
    spare = driver.create_event()
    driver.crash(stream)
    return {
        "synchronize": code_of(driver.synchronize),
        "earlier_pair": read_pair(driver, start, end),
        "context_id": context_id(driver, context),
        "is_capturing": code_of(partial(driver.fetch, "cuStreamIsCapturing", stream)),
        "create": code_of(driver.create_event),
        "record": driver.call("cuEventRecord", spare, stream),
        "destroy": driver.call("cuEventDestroy_v2", spare),
        "synchronize_again": code_of(driver.synchronize),
    }


def reset(driver: Driver) -> Findings:
    """Whether a context's address and id survive a reset of its device."""
    before = driver.use_device()
    findings: Findings = {"id_before": context_id(driver, before)}
    driver.reset_device()
    findings["while_reset"] = {
        "active": driver.is_active(),
        "still_current": driver.current_context() == before,
        "id": context_id(driver, before),
        "create": code_of(driver.create_event),
    }
    after = driver.use_device()
    return findings | {"same_address": after == before, "id_after": context_id(driver, after)}


PROBES: dict[str, Callable[[Driver], Findings]] = {
    probe.__name__: probe
    for probe in (
        capture_modes,
        captured_events,
        cold_thread,
        event_states,
        call_costs,
        attach,
        resolution,
        many_events,
        fault,
        reset,
    )
}


def print_findings(name: str) -> None:
    library = os.environ["STAND_IN_LIBRARY"]
    print(
        json.dumps(PROBES[name](Driver() if library == SONAME else StandIn(library, **AS_MEASURED)))
    )


def run_probe(name: str, library: Path | str = SONAME, *, timeout: float = 60) -> Findings:
    """Return the probe's findings, or under "failed" why there are none."""
    code = f"from gpu.probes import print_findings; print_findings({name!r})"
    try:
        outcome = run_isolated(code, library, timeout=timeout)
    except subprocess.TimeoutExpired:
        return {"failed": f"no answer within {timeout} s"}
    if outcome.returncode:
        return {"failed": f"exit status {outcome.returncode}", "stderr": outcome.stderr[-2000:]}
    return dict(json.loads(outcome.stdout))


def main() -> int:
    parser = argparse.ArgumentParser(description="Record how a CUDA driver behaves, as JSON.")
    parser.add_argument("probes", nargs="*", help=f"default: all of {', '.join(PROBES)}")
    parser.add_argument("--stand-in", action="store_true", help="build and probe the stand-in")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each probe")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.probes) - set(PROBES)):
        parser.error(f"no such probe: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        library = build(Path(folder)) if arguments.stand_in else SONAME
        document = {
            name: run_probe(name, library, timeout=arguments.timeout)
            for name in arguments.probes or PROBES
        }
    print(json.dumps(document, indent=1))
    return int(any("failed" in findings for findings in document.values()))


if __name__ == "__main__":
    sys.exit(main())
