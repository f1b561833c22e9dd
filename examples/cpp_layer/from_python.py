"""Calls the C++ layer under a Python guard: the scopes of both languages share one tree."""

import numpy as np

from cpp_layer import Layer
from scopeline import perf_guard, scope

layer = Layer(width=256, heads=4)
x = np.random.default_rng(0).standard_normal((64, 256), np.float32)

with perf_guard("info"):
    for _ in range(20):
        with scope("encoder"):
            layer.forward(x)
