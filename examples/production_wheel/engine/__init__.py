"""A package with scopes in Python and in C++. With WITH_PROFILER=OFF, its wheel has neither."""

import ctypes
import math
from pathlib import Path

from scopeline import count, scope

_kernels = ctypes.CDLL(str(Path(__file__).with_name("libkernels.so")))
_kernels.sum_of_squares.restype = ctypes.c_double


@scope("norm")
def norm(values: list[float]) -> float:
    count("values", len(values))
    with scope("copy"):
        array = (ctypes.c_double * len(values))(*values)
    return math.sqrt(_kernels.sum_of_squares(array, len(values)))
