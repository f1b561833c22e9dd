"""One transformer layer, written once for every back end."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scopeline.bench.layers._architecture import Architecture, weight_shapes
from scopeline.bench.layers._kernels import Kernels, Tensor

KeysAndValues = tuple[Tensor, Tensor]  # each is (batch, kv_heads, tokens, head size)

_ROTARY_BASE = 10_000.0


class Layer:
    """Self-attention, cross-attention if `cross`, and a feed-forward block, with random weights.

    Inputs and outputs are (batch, tokens, hidden).
    """

    __module__ = "scopeline.bench.layers"

    def __init__(
        self,
        architecture: Architecture,
        *,
        cross: bool = False,
        seed: int = 0,
        _kernels: Kernels | None = None,
    ) -> None:
        self._architecture = architecture
        self._kernels = _kernels or Kernels()
        rng = np.random.default_rng(seed)
        self._weights: dict[str, Tensor] = {
            name: self._kernels.tensor(_random_weight(name, shape, rng))
            for name, shape in weight_shapes(architecture, cross).items()
        }
        self._turns = self._rotary_tables(0)

    @property
    def weights(self) -> Mapping[str, Tensor]:
        """By name, such as "ffn.gemm0". A matrix is (inputs, outputs)."""
        return self._weights

    def __call__(
        self,
        x: Tensor,
        *,
        causal: bool = False,
        cache: KeysAndValues | None = None,
        position: int = 0,
        memory: KeysAndValues | None = None,
    ) -> Tensor:
        """With a `cache`, `x` starts at `position`, and also attends to what came before it."""
        x = self._self_attention(x, causal, cache, position)
        if memory is not None:
            x = self._cross_attention(x, memory)
        return self._feed_forward(x)

    def new_cache(self, batch: int, tokens: int) -> KeysAndValues:
        shape = batch, self._architecture.kv_heads, tokens, self._architecture._head_size
        return self._kernels.tensor(np.zeros(shape)), self._kernels.tensor(np.zeros(shape))

    def project_memory(self, encoded: Tensor) -> KeysAndValues:
        """An encoder's output, as cross-attention reads it."""
        if "cross_attn.kv" not in self._weights:
            raise ValueError("this layer has no cross-attention: make it with cross=True")
        kernels, heads = self._kernels, self._architecture.kv_heads
        with kernels.scope("memory_kv"):
            both = self._split_heads(self._linear("cross_attn.kv", encoded))
            return kernels.contiguous(both[:, :heads]), kernels.contiguous(both[:, heads:])

    def _self_attention(
        self, x: Tensor, causal: bool, cache: KeysAndValues | None = None, position: int = 0
    ) -> Tensor:
        sizes, scope, end = self._architecture, self._kernels.scope, position + x.shape[1]
        if cache is not None and end > cache[0].shape[2]:
            raise ValueError(f"the cache holds {cache[0].shape[2]} tokens, and {end} are needed")

        def attention(x: Tensor) -> Tensor:
            with scope("qkv"):
                heads = self._split_heads(self._linear("self_attn.qkv", x))
                query, key = heads[:, : sizes.heads], heads[:, sizes.heads : -sizes.kv_heads]
                value = heads[:, -sizes.kv_heads :]
            if sizes.rotary:
                with scope("rotary"):
                    query, key = self._rotated(query, position), self._rotated(key, position)
            if cache is not None:
                with scope("cache"):
                    cache[0][:, :, position:end], cache[1][:, :, position:end] = key, value
                    key, value = cache[0][:, :, :end], cache[1][:, :, :end]
            return self._attend("self_attn", query, (key, value), causal and x.shape[1] > 1)

        return self._block("self_attn", x, attention)

    def _cross_attention(self, x: Tensor, memory: KeysAndValues) -> Tensor:
        def attention(x: Tensor) -> Tensor:
            with self._kernels.scope("query"):
                query = self._split_heads(self._linear("cross_attn.query", x))
            return self._attend("cross_attn", query, memory, False)

        return self._block("cross_attn", x, attention)

    def _feed_forward(self, x: Tensor) -> Tensor:
        kernels = self._kernels
        activation, width = self._architecture.activation, self._architecture.ffn

        def network(x: Tensor) -> Tensor:
            with kernels.scope("gemm0"):
                x = self._linear("ffn.gemm0", x)
            with kernels.scope(activation):
                if activation == "swiglu":
                    x = kernels.silu(x[..., :width]) * x[..., width:]
                else:
                    x = kernels.gelu(x) if activation == "gelu" else kernels.relu(x)
            with kernels.scope("gemm1"):
                return self._linear("ffn.gemm1", x)

        return self._block("ffn", x, network)

    def _block(self, name: str, x: Tensor, inner: Callable[[Tensor], Tensor]) -> Tensor:
        with self._kernels.scope(name):
            if self._architecture.pre_norm:
                return x + inner(self._norm(name, x))
            return self._norm(name, x + inner(x))

    def _norm(self, block: str, x: Tensor) -> Tensor:
        weight = self._weights[f"{block}.norm"]
        with self._kernels.scope("norm"):
            if self._architecture.norm == "rms":
                return self._kernels.rms_norm(x, weight)
            return self._kernels.layer_norm(x, weight, self._weights[f"{block}.norm.bias"])

    def _attend(self, block: str, query: Tensor, source: KeysAndValues, causal: bool) -> Tensor:
        context = self._kernels.attend(query, *source, causal)
        with self._kernels.scope("out"):
            merged = context.swapaxes(1, 2).reshape(len(query), query.shape[2], -1)
            return self._linear(f"{block}.out", merged)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return self._kernels.linear(x, self._weights[name], self._weights.get(f"{name}.bias"))

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.reshape(*x.shape[:2], -1, self._architecture._head_size).swapaxes(1, 2)

    def _rotated(self, x: Tensor, position: int) -> Tensor:
        end, half = position + x.shape[2], x.shape[3] // 2
        self._reach(end)
        cos, sin = self._turns[0][position:end], self._turns[1][position:end]
        first, second = x[..., :half], x[..., half:]
        return self._kernels.joined([first * cos - second * sin, second * cos + first * sin])

    def _reach(self, positions: int) -> None:
        """Makes the rotary tables long enough."""
        if self._architecture.rotary and len(self._turns[0]) < positions:
            self._turns = self._rotary_tables(2 * positions)

    def _rotary_tables(self, positions: int) -> tuple[Tensor, Tensor]:
        size = self._architecture._head_size
        angles = np.outer(np.arange(positions), _ROTARY_BASE ** -(np.arange(0, size, 2) / size))
        return self._kernels.tensor(np.cos(angles)), self._kernels.tensor(np.sin(angles))


def _random_weight(name: str, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[Any]:
    values = rng.standard_normal(shape[::-1], np.float32).T  # in memory as torch.nn.Linear's are
    if len(shape) == 2:
        values /= shape[0] ** 0.5
        return values
    return values / 10 + name.endswith("norm")
