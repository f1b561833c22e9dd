"""The stand-in answers like a driver, and notices each way of misusing one."""

import json
import textwrap
from pathlib import Path

import pytest

from gpu.driver import OPTIONAL_FUNCTIONS, PROFILER_FUNCTIONS, build, on_new_thread, run_isolated
from gpu.frameworks import make_cupy, make_torch
from gpu.probes import run_probe

IMPORTS = """
import ctypes, json, os, threading, time
from ctypes import byref
from gpu.driver import *
from gpu.driver import CaptureMode as Mode
def show(*values): print(json.dumps(values))
"""

# `event` belongs to the profiler, whose thread is in relaxed mode.
RUNNING = """
gpu = StandIn(exit_linger_ns=0)
gpu.set_manual_clock()
context = gpu.use_device(1)
stream, other = gpu.create_stream(), gpu.create_stream()
gpu.exchange_capture_mode(Mode.RELAXED)
def profiler(function, *arguments):
    with gpu.as_profiler():
        return gpu.call(function, *arguments)
with gpu.as_profiler():
    event = gpu.create_event()
def pair(stream, nanoseconds):
    start = gpu.record(stream)
    gpu.launch(stream, nanoseconds)
    return start, gpu.record(stream)
"""


def play(library, code, setup=RUNNING):
    outcome = run_isolated(IMPORTS + setup + textwrap.dedent(code), library)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return outcome


def shown(library, code, setup=RUNNING):
    outcome = play(library, code, setup)
    assert outcome.violations == []
    return [value for line in outcome.stdout.splitlines() for value in json.loads(line)]


MISUSES = [
    ("initialized_driver", "profiler('cuInit', 0)"),
    ("created_context", "profiler('cuDevicePrimaryCtxRetain', byref(ctypes.c_void_p()), 0)"),
    ("application_only_call", "profiler('cuStreamDestroy_v2', stream)"),
    ("wrong_symbol", "gpu.library.cuStreamGetCtx_ptsz()"),
    ("synchronized", "profiler('cuEventSynchronize', event)"),
    ("unknown_handle", "profiler('cuEventRecord', event, 12345)"),
    ("dead_event", "gpu.reset_device(1); gpu.use_device(1); profiler('cuEventQuery', event)"),
    ("dead_stream", "gpu.destroy_stream(stream); profiler('cuEventRecord', event, stream)"),
    (
        "dead_context",
        "gpu.destroy_context(old := gpu.create_context()); profiler('cuCtxPushCurrent_v2', old)",
    ),
    ("unbalanced_release", "profiler('cuDevicePrimaryCtxRelease_v2', 1)"),
    ("unbalanced_context_stack", "profiler('cuCtxPopCurrent_v2', None)"),
    ("unbalanced_context_stack", "profiler('cuCtxPushCurrent_v2', context); gpu.violations()"),
    (
        "capture_mode_not_restored",
        "profiler('cuThreadExchangeStreamCaptureMode', byref(ctypes.c_int())); gpu.violations()",
    ),
    (
        "read_without_relaxed_mode",
        "gpu.exchange_capture_mode(Mode.GLOBAL); profiler('cuEventQuery', event)",
    ),
    ("rerecorded_pending_event", "gpu.record(stream, event); profiler('cuEventRecord', event, 0)"),
    (
        "rerecorded_unread_event",
        "gpu.record(stream, event); gpu.advance(); profiler('cuEventRecord', event, 0)",
    ),
    (
        "read_stale_time",
        """
        gpu.record(stream, event); gpu.advance()
        gpu.inject('cuEventRecord', 2); profiler('cuEventRecord', event, stream)
        profiler('cuEventElapsedTime', byref(ctypes.c_float()), event, event)
        """,
    ),
    ("recorded_in_capture", "gpu.begin_capture(stream); profiler('cuEventRecord', event, stream)"),
    (
        "broke_capture",
        """
        gpu.begin_capture(stream)
        on_new_thread(lambda: (gpu.set_context(context), profiler('cuEventQuery', event)))
        """,
    ),
    (
        "broke_capture",
        "gpu.begin_capture(gpu.create_stream(blocking=True)); profiler('cuEventRecord', event, 0)",
    ),
    (
        "reused_graph_event",
        """
        gpu.begin_capture(stream); profiler('cuEventRecordWithFlags', event, stream, 1)
        gpu.end_capture(stream); profiler('cuEventRecord', event, stream)
        """,
    ),
    (
        "call_after_fork",
        """
        if not os.fork():
            os._exit(profiler('cuEventQuery', event))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
        """,
    ),
    (
        "call_after_shutdown",
        "gpu.shut_down(); assert [profiler('cuEventQuery', event) for _ in 'ab'] == [4, 4]",
    ),
]


@pytest.mark.parametrize(("kind", "code"), MISUSES, ids=[kind for kind, _ in MISUSES])
def test_misuse_is_logged(library, kind, code):
    assert [violation.kind for violation in play(library, code).violations] == [kind]


def test_only_exit_handlers_registered_after_init_may_call(library):
    code = """
        gpu = StandIn()
        at_exit = ctypes.CDLL(None).__cxa_atexit
        at_exit(gpu.library.cuEventQuery, None, None)
        gpu.use_device()
        at_exit(gpu.library.cuEventDestroy_v2, ctypes.c_void_p(gpu.create_event()), None)
    """
    assert play(library, code, "").violations == [("call_after_exit", "cuEventQuery")]


def test_variants_lack_only_the_named_exports(folder):
    absent = sorted([*OPTIONAL_FUNCTIONS, "cuEventElapsedTime_v2"])
    assert len(PROFILER_FUNCTIONS) == 24
    assert sorted(run_probe("attach", build(folder, without=absent))["missing"]) == absent


def test_library_is_found_by_soname_and_can_be_unusable(library):
    code = """
        gpu = StandIn()
        ask = lambda: ctypes.CDLL(SONAME, os.RTLD_NOLOAD).cuCtxGetCurrent(byref(ctypes.c_void_p()))
        show(ask())
        gpu.configure(device_count=0); show(gpu.call('cuInit', 0))
        gpu.configure(unusable_with=34); show(ask())
    """
    assert shown(library, code, "") == [3, 100, 34]


def test_lookup_by_version_can_return_a_changed_signature(library):
    code = """
        find = lambda name, version: gpu.fetch('cuGetProcAddress', name, version, 1)
        address = lambda function: ctypes.cast(function, ctypes.c_void_p).value
        show(find(b'cuStreamGetCtx', 9020) == address(gpu.library.cuStreamGetCtx))
        show(find(b'cuStreamGetCtx', 13000) == address(gpu.library.cuStreamGetCtx_v2))
        show(find(b'cuNothing', 13000))
    """
    assert shown(library, code) == [True, True, 0]


def test_manual_clock_finishes_work_only_when_due(library):
    code = """
        gpu.set_tick(1, 1)
        start, end = pair(stream, 1_000_000)
        show(gpu.query(start))
        gpu.advance(999_999); show(gpu.query(start), gpu.query(end))
        gpu.advance(1); show(gpu.elapsed_ms(start, end), gpu.elapsed_ms(end, start))
        with gpu.as_profiler():
            show(gpu.query(gpu.record(gpu.create_stream(), event)))
    """
    assert shown(library, code) == [600, 0, 600, 1.0, -1.0, 0]


def test_drift_and_distance_spoil_results(library):
    code = """
        gpu.set_tick(1, 1); gpu.set_drift(100, 1)
        anchor, second = pair(stream, 10**9); gpu.synchronize()
        gpu.jump(3600 * 10**9, 1)
        start, end = pair(stream, 1000); gpu.synchronize()
        show(gpu.elapsed_ms(anchor, second), gpu.elapsed_ms(start, end))
        show(gpu.elapsed_ms(anchor, start), gpu.elapsed_ms(anchor, end))
    """
    expected = [pytest.approx(1000.1), pytest.approx(0.001, abs=2e-6), 3_601_000, 3_601_000]
    assert shown(library, code) == expected


def test_stall_holds_back_only_the_streams_that_depend_on_it(library):
    code = """
        blocking, waiting = gpu.create_stream(blocking=True), gpu.create_stream()
        gpu.stall(0)
        gpu.wait_event(waiting, gpu.record(0))
        events = [gpu.record(each) for each in (blocking, PER_THREAD_STREAM, waiting, other)]
        gpu.destroy_stream(blocking)
        show(gpu.create_stream() == blocking)
        gpu.advance(10**9); show([gpu.query(each) for each in events])
        gpu.release(0); show([gpu.query(each) for each in events])
    """
    assert shown(library, code) == [True, [600, 600, 600, 0], [0, 0, 0, 0]]


def test_joined_stream_shares_an_invalidated_capture(library):
    code = """
        status = lambda: gpu.fetch('cuStreamIsCapturing', other)
        gpu.begin_capture(stream); show(status())
        gpu.wait_event(other, captured := gpu.record(stream)); show(status())
        show(gpu.query(captured), status())
        show(gpu.call('cuStreamEndCapture', stream, byref(ctypes.c_void_p())), status())
    """
    assert shown(library, code) == [0, 1, 907, 2, 901, 0]


def test_injection_and_counts_concern_only_the_profiler(library):
    code = """
        gpu.inject('cuEventCreate', 2, nth=2)
        gpu.create_event()
        show([profiler('cuEventCreate', byref(ctypes.c_void_p()), 0) for _ in range(3)])
        profiler('cuEventDestroy_v2', event)
        show(gpu.live_events(), gpu.peak_events(), gpu.calls(threading.get_native_id()))
        gpu.inject('cuStreamGetId', 700, sticky=True)
        profiler('cuStreamGetId', stream, byref(ctypes.c_uint64()))
        show(gpu.call('cuCtxSynchronize'))
    """
    calls = {"cuEventCreate": 4, "cuEventDestroy_v2": 1}
    assert shown(library, code) == [[0, 2, 0], 2, 3, calls, 700]


@pytest.mark.parametrize(
    ("block", "unblock"),
    [
        (
            "gpu.pause('cuEventRecord')",
            "gpu.wait_until_paused('cuEventRecord'); gpu.resume('cuEventRecord')",
        ),
        ("gpu.configure(queue_limit=1); gpu.launch(stream, 5)", "gpu.advance(5)"),
    ],
    ids=["pause", "full_queue"],
)
def test_record_blocks_until_let_go(library, block, unblock):
    code = f"""
        {block}
        def record():
            gpu.set_context(context)
            show(profiler('cuEventRecord', event, stream))
        thread = threading.Thread(target=record)
        thread.start(); thread.join(0.03); show(thread.is_alive())
        {unblock}
        thread.join()
    """
    assert shown(library, code) == [True, 0]


def test_dropped_event_may_be_reused_once_seen_complete(library):
    code = """
        profiler('cuEventRecord', event, stream); gpu.advance()
        show(profiler('cuEventQuery', event), profiler('cuEventRecord', event, stream))
    """
    assert shown(library, code) == [0, 0]


def test_cheap_mode_finishes_at_once_and_counts_nothing(library):
    code = """
        gpu.set_cheap()
        with gpu.as_profiler():
            show(gpu.query(gpu.record(stream, event)), gpu.elapsed_ms(event, event), gpu.calls())
    """
    assert shown(library, code) == [0, pytest.approx(0.001), {"cuEventCreate": 1}]


MEASURED = json.loads(Path(__file__).with_name("h100_driver_580.json").read_text())


def answers(findings):
    """Of a time, only its sign."""
    if isinstance(findings, dict):
        return {key: answers(value) for key, value in findings.items()}
    return (findings > 0) - (findings < 0) if isinstance(findings, float) else findings


@pytest.mark.parametrize(
    "probe", sorted(MEASURED.keys() - {"call_costs", "many_events", "resolution"})
)
def test_it_answers_as_a_real_driver_did(library, probe):
    assert answers(run_probe(probe, library)) == answers(MEASURED[probe])


def test_real_time_results_are_whole_ticks(library):
    assert run_probe("resolution", library)["tick_ns"] == MEASURED["resolution"]["tick_ns"]


def test_current_stream_is_per_thread_and_per_device():
    torch, cupy = make_torch(device=1), make_cupy(per_thread_default=True)
    with torch.state.stream(77), cupy.state.stream(88):
        assert [torch._C._cuda_getCurrentRawStream(device) for device in (0, 1)] == [0, 77]
        assert on_new_thread(torch.cuda.current_stream).cuda_stream == 0
        assert cupy.cuda.get_current_stream().ptr == 88
    assert cupy.cuda.get_current_stream().ptr == 2


def test_torch_notes_calls_that_would_initialise_it():
    torch = make_torch(initialized=False)
    assert not torch.cuda.is_initialized()
    torch.cuda.current_stream()
    assert torch.state.premature_calls == ["current_stream"]
