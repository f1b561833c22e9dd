"""What a layer needs beyond the operators that NumPy and PyTorch share, here in NumPy."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scopeline import scope

Tensor = Any  # an array of the back end's

EPSILON = 1e-5


class Kernels:
    scope: Callable[[str], AbstractContextManager[object]] = staticmethod(scope)

    def __init__(self, dtype: str = "float32") -> None:
        self.dtype = dtype

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return np.asarray(array, self.dtype)

    def array(self, tensor: Tensor) -> NDArray[np.float64]:
        return np.asarray(tensor, np.float64)

    def random(self, shape: tuple[int, ...]) -> Tensor:
        return self.tensor(np.random.default_rng(shape).standard_normal(shape, np.float32))

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # As one product: NumPy would make one for each sequence.
        y = x.reshape(-1, x.shape[-1]) @ weight
        if bias is not None:
            y += bias
        return y.reshape(*x.shape[:-1], -1)

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.rms_norm(x - x.mean(-1, keepdims=True), weight) + bias

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weight

    def relu(self, x: Tensor) -> Tensor:
        return np.maximum(x, 0)

    def gelu(self, x: Tensor) -> Tensor:
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))

    def silu(self, x: Tensor) -> Tensor:
        return 0.5 * x * (1 + np.tanh(0.5 * x))  # exp() could overflow

    def softmax(self, x: Tensor) -> Tensor:
        y = np.exp(x - x.max(-1, keepdims=True))
        y /= y.sum(-1, keepdims=True)
        return y

    def joined(self, parts: Sequence[Tensor]) -> Tensor:
        return np.concatenate(parts, -1)

    def contiguous(self, x: Tensor) -> Tensor:
        return np.ascontiguousarray(x)

    def without_future(self, scores: Tensor) -> Tensor:
        """The queries are the last of the keys' positions."""
        queries, keys = scores.shape[-2:]
        return np.where(np.tri(queries, keys, keys - queries, bool), scores, -math.inf)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, causal: bool) -> Tensor:
        """Each is (batch, heads, tokens, head size)."""
        batch, heads, tokens, size = query.shape
        # The queries that share a key head are stacked, so no key is copied.
        grouped = batch, key.shape[1], heads // key.shape[1] * tokens, -1
        with self.scope("scores"):
            scores = (query * size**-0.5).reshape(grouped) @ key.swapaxes(-1, -2)
        with self.scope("softmax"):
            if causal:
                scores = self.without_future(scores.reshape(batch, heads, tokens, -1))
            scores = self.softmax(scores).reshape(grouped)
        with self.scope("context"):
            return (scores @ value).reshape(query.shape)
