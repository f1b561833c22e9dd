"""Builds the stand-in libcuda, and plays the application's part against it or a real driver.

A process can hold only one libcuda.so.1, so each scenario needs a fresh one: see `run_isolated`.
"""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import (
    POINTER,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

SONAME = "libcuda.so.1"
SOURCES = Path(__file__).with_name("stand_in")

LEGACY_STREAM = 1
PER_THREAD_STREAM = 2
EVENT_WITHOUT_TIMING = 2
RECORD_EXTERNAL = 1
NOT_READY = 600


class CaptureMode(IntEnum):
    GLOBAL = 0
    THREAD_LOCAL = 1
    RELAXED = 2


_HANDLE = c_void_p
_HANDLE_OUT = POINTER(c_void_p)
_INT_OUT = POINTER(c_int)

PROFILER_FUNCTIONS: dict[str, list[Any]] = {
    "cuCtxGetCurrent": [_HANDLE_OUT],
    "cuCtxGetDevice": [_INT_OUT],
    "cuCtxGetId": [_HANDLE, POINTER(c_uint64)],
    "cuCtxPopCurrent_v2": [_HANDLE_OUT],
    "cuCtxPushCurrent_v2": [_HANDLE],
    "cuDeviceGet": [_INT_OUT, c_int],
    "cuDevicePrimaryCtxGetState": [c_int, POINTER(c_uint), _INT_OUT],
    "cuDevicePrimaryCtxRelease_v2": [c_int],
    "cuDevicePrimaryCtxRetain": [_HANDLE_OUT, c_int],
    "cuDriverGetVersion": [_INT_OUT],
    "cuEventCreate": [_HANDLE_OUT, c_uint],
    "cuEventDestroy_v2": [_HANDLE],
    "cuEventElapsedTime": [POINTER(c_float), _HANDLE, _HANDLE],
    "cuEventElapsedTime_v2": [POINTER(c_float), _HANDLE, _HANDLE],
    "cuEventQuery": [_HANDLE],
    "cuEventRecord": [_HANDLE, _HANDLE],
    "cuEventRecordWithFlags": [_HANDLE, _HANDLE, c_uint],
    "cuEventSynchronize": [_HANDLE],
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuStreamCreate": [_HANDLE_OUT, c_uint],
    "cuStreamGetCtx": [_HANDLE, _HANDLE_OUT],
    "cuStreamGetId": [_HANDLE, POINTER(c_uint64)],
    "cuStreamIsCapturing": [_HANDLE, _INT_OUT],
    "cuThreadExchangeStreamCaptureMode": [_INT_OUT],
}
# With these options the stand-in gives every answer in h100_driver_580.json.
AS_MEASURED = dict.fromkeys(
    ("events_need_context", "elapsed_breaks_capture", "elapsed_v2_hides_faults"), False
)

OPTIONAL_FUNCTIONS = ("cuCtxGetId", "cuEventRecordWithFlags", "cuStreamGetId")

_PROTOTYPES: dict[str, list[Any]] = PROFILER_FUNCTIONS | {
    "cuCtxCreate_v2": [_HANDLE_OUT, c_uint, c_int],
    "cuCtxDestroy_v2": [_HANDLE],
    "cuCtxSetCurrent": [_HANDLE],
    "cuCtxSynchronize": [],
    "cuDeviceGetCount": [_INT_OUT],
    "cuDevicePrimaryCtxReset_v2": [c_int],
    "cuGetProcAddress": [c_char_p, _HANDLE_OUT, c_int, c_uint64],
    "cuGraphInstantiateWithFlags": [_HANDLE_OUT, _HANDLE, c_uint64],
    "cuGraphLaunch": [_HANDLE, _HANDLE],
    "cuInit": [c_uint],
    "cuLaunchKernel": [_HANDLE, *[c_uint] * 7, _HANDLE, _HANDLE_OUT, _HANDLE_OUT],
    "cuModuleGetFunction": [_HANDLE_OUT, _HANDLE, c_char_p],
    "cuModuleLoadData": [_HANDLE_OUT, c_char_p],
    "cuStreamBeginCapture_v2": [_HANDLE, c_int],
    "cuStreamDestroy_v2": [_HANDLE],
    "cuStreamEndCapture": [_HANDLE, _HANDLE_OUT],
    "cuStreamQuery": [_HANDLE],
    "cuStreamSynchronize": [_HANDLE],
    "cuStreamWaitEvent": [_HANDLE, _HANDLE, c_uint],
    "stand_in_launch": [_HANDLE, c_int64],
    "stand_in_release": [_HANDLE],
    "stand_in_stall": [_HANDLE],
}

# The result type comes first.
_CONTROLS: dict[str, list[Any]] = {
    "act_as_application": [None, c_bool],
    "advance": [None, c_int64],
    "calls": [c_size_t, c_char_p, c_size_t],
    "clear_injections": [None],
    "fault": [None, _HANDLE, c_int],
    "inject": [None, c_char_p, c_int, c_int64, c_int64, c_bool],
    "jump": [None, c_int, c_int64],
    "live_events": [c_int64],
    "now": [c_int64],
    "pause": [None, c_char_p, c_int64],
    "paused_calls": [c_int64, c_char_p],
    "peak_events": [c_int64],
    "resume": [None, c_char_p],
    "set_cheap": [None, c_bool],
    "set_drift": [None, c_int, c_double],
    "set_manual_clock": [None, c_bool],
    "set_option": [c_bool, c_char_p, c_int64],
    "set_tick": [None, c_int, c_int64],
    "shut_down": [None],
    "violations": [c_size_t, c_char_p, c_size_t],
}

KERNELS_PTX = b"""
.version 7.0
.target sm_75
.address_size 64

.visible .entry spin(.param .u64 nanoseconds)
{
    .reg .u64 %deadline, %now;
    .reg .pred %early;
    ld.param.u64 %deadline, [nanoseconds];
    mov.u64 %now, %globaltimer;
    add.u64 %deadline, %deadline, %now;
AGAIN:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %now, %deadline;
    @%early bra AGAIN;
    ret;
}

.visible .entry crash(.param .u64 unused)
{
    trap;
}
"""


def build(folder: Path, *, without: Iterable[str] = (), flags: Iterable[str] = ()) -> Path:
    """Return a stand-in that lacks the exports in `without`, building it if `folder` has none.

    Variants with the same compiler `flags` share one object file and cost only a link.
    """
    compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O1", "-fPIC", "-pthread", *flags]
    texts = [path.read_text() for path in sorted(SOURCES.iterdir())]
    home = folder.resolve() / _digest(compiler + texts)
    hidden = sorted(without)
    library = home / _digest(hidden) / SONAME
    library.parent.mkdir(parents=True, exist_ok=True)

    # One translation unit parses the standard headers once.
    unit = "".join(f'#include "{path}"\n' for path in sorted(SOURCES.glob("*.cpp")))
    objects = home / "stand_in.o"
    checks = ["-Wall", "-Wextra", "-fvisibility=hidden"]
    _make(objects, [*compiler, *checks, "-c", "-x", "c++", "-"], unit)

    local = "".join(f"{name}; " for name in hidden)
    exports = f"{{ global: cu*; stand_in_*; local: {local}*; }};"
    link = f"-Wl,-soname,{SONAME},-z,nodelete,--version-script="
    with tempfile.NamedTemporaryFile("w", dir=home) as script:
        print(exports, file=script, flush=True)
        _make(library, [*compiler, "-shared", str(objects), link + script.name, "-ldl"])
    return library


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _make(target: Path, command: list[str], source: str = "") -> None:
    if target.exists():
        return
    # Renamed into place, so that a test run beside this one never sees half a file.
    partial = target.with_name(f"{target.name}.{os.getpid()}")
    subprocess.run([*command, "-o", str(partial)], input=source, text=True, check=True)
    partial.replace(target)


class Violation(NamedTuple):
    kind: str
    function: str


def _parse_violations(text: str) -> list[Violation]:
    return [Violation(*line.split()) for line in text.splitlines()]


class Outcome(NamedTuple):
    returncode: int
    stdout: str
    stderr: str
    violations: list[Violation]


def run_isolated(
    code: str, library: Path | str, *, timeout: float = 30, env: Mapping[str, str] | None = None
) -> Outcome:
    """Run Python `code` in a new process in which `StandIn()` loads `library`.

    The violations include those of forked children and those made after Python has gone.
    """
    import_path = filter(None, [str(SOURCES.parents[1]), os.environ.get("PYTHONPATH")])
    with tempfile.NamedTemporaryFile("r") as log:
        settings = {
            "PYTHONPATH": os.pathsep.join(import_path),
            "STAND_IN_LIBRARY": str(library),
            "STAND_IN_VIOLATIONS": log.name,
        }
        done = subprocess.run(
            [sys.executable, "-c", code],
            env={**os.environ, **settings, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        return Outcome(done.returncode, done.stdout, done.stderr, _parse_violations(log.read()))


def on_new_thread(action: Callable[[], T]) -> T:
    """Run `action` on a thread that has no context and the default capture mode."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


class DriverError(RuntimeError):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"{function} returned {code}")
        self.code = code


class Driver:
    """What an application does with the driver. Handles are plain integers."""

    def __init__(self, library: Path | str = SONAME) -> None:
        self.library = ctypes.CDLL(str(library), mode=os.RTLD_NOW | os.RTLD_LOCAL)
        for name, arguments in _PROTOTYPES.items():
            if self.exports(name):
                getattr(self.library, name).argtypes = arguments
        self._kernels: dict[tuple[int, str], int] = {}

    def exports(self, function: str) -> bool:
        return hasattr(self.library, function)

    def call(self, function: str, *arguments: Any) -> int:
        """Return the result code, whatever it is."""
        return int(getattr(self.library, function)(*arguments))

    def check(self, function: str, *arguments: Any) -> None:
        if code := self.call(function, *arguments):
            raise DriverError(function, code)

    def fetch(self, function: str, *arguments: Any) -> Any:
        """Return the function's one output, which is left out of `arguments`."""
        types = _PROTOTYPES[function]
        position = next(index for index, kind in enumerate(types) if hasattr(kind, "contents"))
        output = types[position]._type_()
        self.check(function, *arguments[:position], byref(output), *arguments[position:])
        return output.value or 0

    def init(self) -> None:
        self.check("cuInit", 0)

    def use_device(self, device: int = 0) -> int:
        """Initialise, then activate and bind the device's primary context, and return it."""
        self.init()
        context = self.fetch("cuDevicePrimaryCtxRetain", device)
        self.set_context(context)
        return int(context)

    def is_active(self, device: int = 0) -> bool:
        flags, active = c_uint(), c_int()
        self.check("cuDevicePrimaryCtxGetState", device, byref(flags), byref(active))
        return bool(active.value)

    def reset_device(self, device: int = 0) -> None:
        self.check("cuDevicePrimaryCtxReset_v2", device)
        self._kernels.clear()

    def create_context(self, device: int = 0) -> int:
        """Create a context and push it on this thread's stack."""
        return int(self.fetch("cuCtxCreate_v2", 0, device))

    def destroy_context(self, context: int) -> None:
        self.check("cuCtxDestroy_v2", context)
        self._kernels.clear()

    def set_context(self, context: int) -> None:
        self.check("cuCtxSetCurrent", context)

    def current_context(self) -> int:
        return int(self.fetch("cuCtxGetCurrent"))

    def create_stream(self, *, blocking: bool = False) -> int:
        return int(self.fetch("cuStreamCreate", 0 if blocking else 1))

    def destroy_stream(self, stream: int) -> None:
        self.check("cuStreamDestroy_v2", stream)

    def create_event(self, flags: int = 0) -> int:
        return int(self.fetch("cuEventCreate", flags))

    def record(self, stream: int, event: int | None = None) -> int:
        """Record `event`, or a new one, and return it."""
        event = event or self.create_event()
        self.check("cuEventRecord", event, stream)
        return event

    def query(self, event: int) -> int:
        return self.call("cuEventQuery", event)

    def elapsed_ms(self, start: int, end: int) -> float:
        return float(self.fetch("cuEventElapsedTime", start, end))

    def wait_event(self, stream: int, event: int) -> None:
        self.check("cuStreamWaitEvent", stream, event, 0)

    def synchronize(self, stream: int | None = None) -> None:
        """Wait for one stream, or for the whole current context."""
        if stream is None:
            self.check("cuCtxSynchronize")
        else:
            self.check("cuStreamSynchronize", stream)

    def exchange_capture_mode(self, mode: CaptureMode) -> CaptureMode:
        value = c_int(mode)
        self.check("cuThreadExchangeStreamCaptureMode", byref(value))
        return CaptureMode(value.value)

    def begin_capture(self, stream: int, mode: CaptureMode = CaptureMode.GLOBAL) -> None:
        self.check("cuStreamBeginCapture_v2", stream, mode)

    def end_capture(self, stream: int) -> int:
        """Return a graph for `replay`. Raises `DriverError` if the capture was broken."""
        graph = self.fetch("cuStreamEndCapture", stream)
        return int(self.fetch("cuGraphInstantiateWithFlags", graph, 0))

    def replay(self, graph: int, stream: int) -> None:
        self.check("cuGraphLaunch", graph, stream)

    def launch(self, stream: int, nanoseconds: int) -> None:
        """Keep `stream` busy. A context's first launch loads code, so make it outside capture."""
        self._launch_kernel("spin", stream, nanoseconds)

    def crash(self, stream: int) -> None:
        """Give the current context a fault that stays."""
        self._launch_kernel("crash", stream, 0)

    def _launch_kernel(self, name: str, stream: int, argument: int) -> None:
        key = (self.current_context(), name)
        if key not in self._kernels:
            module = self.fetch("cuModuleLoadData", KERNELS_PTX)
            self._kernels[key] = self.fetch("cuModuleGetFunction", module, name.encode())
        value = c_uint64(argument)
        parameters = (c_void_p * 1)(ctypes.addressof(value))
        one_thread = [1] * 6
        self.check("cuLaunchKernel", self._kernels[key], *one_thread, 0, stream, parameters, None)


class StandIn(Driver):
    """The stand-in and its controls.

    Calls made through this object are the application's. All others are the profiler's, and only
    those are counted, judged, paused and made to fail.
    """

    def __init__(self, library: Path | str | None = None, **options: int) -> None:
        super().__init__(Path(library or os.environ["STAND_IN_LIBRARY"]).resolve())
        for name, (result, *arguments) in _CONTROLS.items():
            control = getattr(self.library, f"stand_in_{name}")
            control.restype, control.argtypes = result, arguments
        self._role = threading.local()
        self.configure(**options)

    def call(self, function: str, *arguments: Any) -> int:
        if getattr(self._role, "is_profiler", False):
            return super().call(function, *arguments)
        self.library.stand_in_act_as_application(True)
        try:
            return super().call(function, *arguments)
        finally:
            self.library.stand_in_act_as_application(False)

    @contextmanager
    def as_profiler(self) -> Iterator[None]:
        """Have this thread's calls through this object count as the profiler's."""
        self._role.is_profiler = True
        try:
            yield
        finally:
            self._role.is_profiler = False

    def configure(self, **options: int) -> None:
        """Set options, listed here with their defaults.

        device_count=2                At most 4; with 0, cuInit finds no device.
        driver_version=13000
        unusable_with=0               The code that calls fail with, such as 34 for a stub.
        instant_private_markers=True  Manual clock: a marker on an idle stream that the profiler
                                      created needs no `advance`.
        instant_idle_markers=False    The same for every idle stream.
        marker_latency_ns=0           The least time from a record to its marker.
        queue_limit=0                 If set, a record blocks while its stream holds that much.
        allow_synchronize=False       The profiler may wait for the device.
        require_relaxed_reads=True    Reads outside relaxed mode are blamed even with no capture.
        abort_after_exit=False        A call after the exit handler aborts.
        exit_linger_ns=5_000_000      How long the exit handler waits for stray calls.

        Where CUDA's documentation leaves a choice, the default is the harsher one. AS_MEASURED has
        what an H100 does instead.

        events_need_context=True, elapsed_breaks_capture=True, record_breaks_capture=False,
        create_breaks_capture=True (the profiler's creations and destructions only),
        elapsed_v2_hides_faults=True, reset_changes_id=True
        """
        for name, value in options.items():
            if not self.library.stand_in_set_option(name.encode(), value):
                raise TypeError(f"the stand-in has no option {name!r}")

    def set_cheap(self, cheap: bool = True) -> None:
        """Have a scope's calls skip the model: unchecked, uncounted, each pair 1 us and done."""
        self.library.stand_in_set_cheap(cheap)

    def set_manual_clock(self, manual: bool = True) -> None:
        """Let time pass only by `advance` and by waits, instead of with CLOCK_MONOTONIC."""
        self.library.stand_in_set_manual_clock(manual)

    def now(self) -> int:
        return int(self.library.stand_in_now())

    def advance(self, nanoseconds: int = 0) -> None:
        """Let simulated time pass, and finish the work that is due by then."""
        self.library.stand_in_advance(nanoseconds)

    def jump(self, nanoseconds: int, device: int = 0) -> None:
        """Offset the device's clock, either way. No time passes and no work finishes."""
        self.library.stand_in_jump(self._ordinal(device), nanoseconds)

    def set_tick(self, nanoseconds: int, device: int = 0) -> None:
        if nanoseconds < 1:
            raise ValueError("a tick lasts at least 1 ns")
        self.library.stand_in_set_tick(self._ordinal(device), nanoseconds)

    def set_drift(self, ppm: float, device: int = 0) -> None:
        self.library.stand_in_set_drift(self._ordinal(device), ppm)

    def launch(self, stream: int, nanoseconds: int) -> None:
        self.check("stand_in_launch", stream, nanoseconds)

    def stall(self, stream: int) -> None:
        """Hold back whatever is queued on `stream` from now on, until `release`."""
        self.check("stand_in_stall", stream)

    def release(self, stream: int) -> None:
        self.check("stand_in_release", stream)

    def crash(self, stream: int) -> None:
        self.fault(719, self.fetch("cuStreamGetCtx", stream))

    def fault(self, code: int = 700, context: int | None = None) -> None:
        """Fault one context, or every live one, until it is reset."""
        self.library.stand_in_fault(context, code)

    def inject(
        self, function: str, code: int, *, nth: int = 1, times: int = 1, sticky: bool = False
    ) -> None:
        """Fail `times` calls (-1: all) from the `nth` next. `sticky` faults every context too."""
        self.library.stand_in_inject(self._name(function), code, nth, times, sticky)

    def clear_injections(self) -> None:
        self.library.stand_in_clear_injections()

    def shut_down(self) -> None:
        """Answer 4 from now on. Each thread may learn that once without blame."""
        self.library.stand_in_shut_down()

    def pause(self, function: str, *, nth: int = 1) -> None:
        """Block calls on entry, from the `nth` next one, until `resume`."""
        self.library.stand_in_pause(self._name(function), nth)

    def wait_until_paused(self, function: str, *, timeout: float = 5) -> None:
        deadline = time.monotonic() + timeout
        while not self.library.stand_in_paused_calls(self._name(function)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"no call reached {function}")
            time.sleep(0.001)

    def resume(self, function: str) -> None:
        self.library.stand_in_resume(self._name(function))

    def calls(self, thread: int | None = None) -> Counter[str]:
        """Count the profiler's calls by function, on all threads or on one native thread id."""
        if thread is not None:
            return self.calls_by_thread().get(thread, Counter())
        return sum(self.calls_by_thread().values(), Counter())

    def calls_by_thread(self) -> dict[int, Counter[str]]:
        counts: dict[int, Counter[str]] = {}
        for line in self._report(self.library.stand_in_calls).splitlines():
            function, thread, count = line.split()
            counts.setdefault(int(thread), Counter())[function] = int(count)
        return counts

    def live_events(self) -> int:
        return int(self.library.stand_in_live_events())

    def peak_events(self) -> int:
        return int(self.library.stand_in_peak_events())

    def violations(self) -> list[Violation]:
        """Return those so far, after checking that this thread was left as it was found."""
        self.call("cuDriverGetVersion", byref(c_int()))
        return _parse_violations(self._report(self.library.stand_in_violations))

    @staticmethod
    def _report(read: Callable[[Any, int], int]) -> str:
        buffer = ctypes.create_string_buffer(4096)
        while (size := read(buffer, len(buffer))) > len(buffer):
            buffer = ctypes.create_string_buffer(2 * size)
        return buffer.raw[:size].decode()

    @staticmethod
    def _name(function: str) -> bytes:
        if function not in _PROTOTYPES:
            raise ValueError(f"the stand-in has no function {function!r}")
        return function.encode()

    @staticmethod
    def _ordinal(device: int) -> int:
        if device not in range(4):
            raise ValueError(f"the stand-in has no device {device}")
        return device
