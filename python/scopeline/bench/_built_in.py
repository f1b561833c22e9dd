"""The built-in layers, as the subject of a sweep."""

import math
from dataclasses import asdict

import numpy as np

from scopeline.bench._backends import Backend
from scopeline.bench._machine import shortage
from scopeline.bench._measure import Workload
from scopeline.bench.layers import Architecture, Layer
from scopeline.bench.layers._architecture import weight_shapes
from scopeline.bench.layers._kernels import Kernels
from scopeline.bench.layers._kinds import Call, Kind

# The largest error allowed, as a share of the largest output.
_TOLERANCES = {"float64": 1e-9, "float32": 2e-3, "float16": 1e-2, "bfloat16": 5e-2}
_CHECKED_SIZES = 2, 9, 5


class BuiltIn:
    def __init__(self, architecture: Architecture, cross: bool, seed: int) -> None:
        self._architecture, self._cross, self._seed = architecture, cross, seed
        self._weights = sum(map(math.prod, weight_shapes(architecture, cross).values()))
        self._layers: dict[Backend, Layer] = {}

    def check(self, backend: Backend, kind: Kind, seq_len: int) -> None:
        """That it fits, and that it computes what NumPy does with the same weights."""
        if backend not in self._layers:
            for device, size in ("cpu", 8), (backend.device, backend.bytes_of(2)):
                if lack := shortage(size * self._weights, device):
                    raise ValueError(f"the weights need {lack}: choose smaller sizes")
        layer = self._layer(backend)
        if backend.library == "numpy":
            return
        call, kernels = Call(kind, *_CHECKED_SIZES), layer._kernels
        exact = Backend("numpy", dtype="float64" if backend.dtype == "float64" else "float32")
        forward, inputs = call.bind(self._layer(exact), exact.kernels().random)
        expected = forward(*inputs)
        forward, inputs = call.bind(layer, lambda shape: kernels.tensor(Kernels().random(shape)))
        found = kernels.array(backend.step(forward, inputs, list(layer.weights.values()))())
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if not error <= _TOLERANCES[backend.dtype]:
            raise ValueError(
                f"{backend.name} in {backend.dtype} is {error:.2%} from NumPy on the same weights, "
                "so its times would mean little: choose another back end or dtype"
            )

    def needed_bytes(self, backend: Backend, call: Call) -> int:
        values = call.live_values(self._architecture, holds_scores=not backend.is_fused)
        return backend.bytes_of(2 * values + self._weights if backend.backward else values)

    def workload(self, backend: Backend, call: Call) -> Workload:
        layer = self._layer(backend)
        forward, inputs = call.bind(layer, layer._kernels.random)
        sizes = {
            key: value for key, value in asdict(self._architecture).items() if type(value) is int
        }
        return Workload(
            backend.step(forward, inputs, list(layer.weights.values())),
            call.tokens,
            backend.passes * call.flops(self._architecture),
            backend.library,
            backend.dtype,
            {**backend.settings(), **sizes},
            backend.passes * backend.bytes_of(call.moved_values(self._architecture)),
        )

    def _layer(self, backend: Backend) -> Layer:
        if backend not in self._layers:
            self._layers[backend] = Layer(
                self._architecture, cross=self._cross, seed=self._seed, _kernels=backend.kernels()
            )
        return self._layers[backend]
