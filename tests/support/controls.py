"""What tests change in the running library."""

import ctypes

import scopeline

_runtime = ctypes.PyDLL("libscopeline-1.so")  # the one that is loaded


def _control(name, result, *arguments):
    if not scopeline.WITH_PROFILER:
        return None
    function = _runtime[f"scopeline_test_{name}"]
    function.restype, function.argtypes = result, arguments or None
    return function


set_clock = _control("set_clock", None, ctypes.c_int, ctypes.c_int64)
# With no types to convert to, which would run Python code at the limit of recursion.
_advance = _control("advance_clock", ctypes.c_uint64)
trusts_counter = _control("trusts_counter", ctypes.c_bool, ctypes.c_bool, ctypes.c_char_p)
set_gpu_wait = _control("set_gpu_wait", None, ctypes.c_int)


def advance_clock(nanoseconds):
    return _advance(ctypes.c_int64(nanoseconds))
