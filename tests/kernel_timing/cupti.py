"""Builds the stand-in for CUPTI, and plays a program's launches against it."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64
from pathlib import Path

from gpu.driver import StandIn

SONAME = "libcupti.so.13"
US, MS = 1000, 1_000_000
KERNEL, COPY, PEER_COPY, MEMSET = 10, 1, 22, 2
_FUNCTIONS = {KERNEL: 307, COPY: 277, PEER_COPY: 319, MEMSET: 216}


def build(folder, optimisation="-O0"):
    source, library = Path(__file__).with_name("stand_in.cpp"), folder / SONAME
    flags = "-std=c++17", optimisation, "-shared", "-fPIC", "-Wall", f"-Wl,-soname,{SONAME}"
    subprocess.run(
        [os.environ.get("CXX", "c++"), *flags, source, "-o", library, "-ldl"], check=True
    )
    return library


class Gpu:
    """Its work takes real time, unless `is_instant`. Stream 107 is stream 7 of device 1."""

    def __init__(self, *, is_ready=True, **options):
        self.driver = StandIn(exit_linger_ns=0)
        self.library = library = ctypes.CDLL(os.environ["STAND_IN_CUPTI"])
        library.stand_in_set.argtypes = c_char_p, c_int64
        library.stand_in_launch.argtypes = (
            c_uint32,
            c_char_p,
            c_int,
            c_int64,
            c_uint32,
            c_int,
            c_int64,
        )
        library.stand_in_launch_many.argtypes = ctypes.POINTER(c_char_p), c_size_t, c_uint64
        library.stand_in_is_subscribed.restype = c_bool
        self._names = {}
        # CUPTI's outlast their records, and so must outlast Python.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._names))
        self.set(**options)
        if is_ready:
            self.initialise()

    def initialise(self):
        self.set(is_driver_ready=True)
        self.driver.use_device()

    def set(self, **options):
        for name, value in options.items():
            self.library.stand_in_set(name.encode(), value)

    @property
    def is_subscribed(self):
        return self.library.stand_in_is_subscribed()

    def launch(
        self, name="k", time=10 * US, stream=7, *, kind=KERNEL, function=0, result=0, blocks_for=0
    ):
        text = self._names.setdefault(name, name.encode()) if isinstance(name, str) else name
        function = function or _FUNCTIONS[kind]
        self.library.stand_in_launch(function, text, kind, time, stream, result, blocks_for)

    def launch_many(self, names, count):
        texts = [self._names.setdefault(name, name.encode()) for name in names]
        self.library.stand_in_launch_many((c_char_p * len(texts))(*texts), len(texts), count)

    def synchronize(self):
        self.library.stand_in_synchronize()

    @contextmanager
    def capture(self):
        """Yields a list, which then holds the graph."""
        graph = []
        self.library.stand_in_begin_capture()
        yield graph
        graph.append(self.library.stand_in_end_capture())

    def replay(self, graph, stream=7):
        self.library.stand_in_replay(graph[0], stream)


def scopes_us(profile):
    """{path: (total, self)} of the scopes that launched anything."""
    rows = (row for row in profile.rows(device="cpu") if row.gpu)
    return {row.path: (row.gpu_ns / US, row.gpu.self_ns / US) for row in rows}


def kernels_us(profile):
    """{name: (calls, total)}"""
    return {row.name: (row.calls, row.total_ns / US) for row in profile.rows("name", device="gpu")}
