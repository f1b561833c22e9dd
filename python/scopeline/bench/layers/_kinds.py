"""The ways to call a layer that `scopeline bench` times, and what each costs."""

from collections.abc import Callable
from dataclasses import dataclass

from scopeline.bench.layers._architecture import Architecture
from scopeline.bench.layers._kernels import Tensor
from scopeline.bench.layers._layer import Layer


@dataclass(frozen=True)
class Kind:
    attention: bool = True
    feed_forward: bool = True
    cross: bool = False
    causal: bool = False
    cached: bool = False  # one new token for each sequence, the last of its length


KINDS = {
    "encoder": Kind(),
    "prefill": Kind(causal=True),
    "decode": Kind(causal=True, cached=True),
    "cross": Kind(causal=True, cross=True),
    "cross-decode": Kind(causal=True, cross=True, cached=True),
    "attention": Kind(feed_forward=False),
    "ffn": Kind(attention=False),
    "norm": Kind(attention=False, feed_forward=False),
}


@dataclass(frozen=True)
class Call:
    kind: Kind
    batch: int
    seq_len: int
    memory_len: int

    @property
    def tokens(self) -> int:
        return self.batch * (1 if self.kind.cached else self.seq_len)

    def flops(self, sizes: Architecture) -> int:
        """Of the forward pass's matrix products. Masked scores count, as PyTorch counts them."""
        hidden, keys_and_values = sizes.hidden, 2 * sizes.kv_heads * sizes._head_size
        per_token = 0  # multiplications, each with its addition
        if self.kind.attention:
            per_token += hidden * (2 * hidden + keys_and_values + 2 * self.seq_len)
        if self.kind.cross:
            per_token += hidden * (2 * hidden + 2 * self.memory_len)
        if self.kind.feed_forward:
            per_token += hidden * sizes.ffn * (3 if sizes.activation == "swiglu" else 2)
        projected = self.batch * self.memory_len if self.kind.cross and not self.kind.cached else 0
        return 2 * (self.tokens * per_token + projected * hidden * keys_and_values)

    def moved_values(self, sizes: Architecture) -> int:
        """The least that the forward pass reads and writes: matrices, cache, input and output."""
        kind, hidden, keys_and_values = (
            self.kind,
            sizes.hidden,
            2 * sizes.kv_heads * sizes._head_size,
        )
        weights = hidden * (2 * hidden + keys_and_values) * kind.attention
        weights += hidden * (2 * hidden + keys_and_values * (not kind.cached)) * kind.cross
        weights += (
            hidden * sizes.ffn * (3 if sizes.activation == "swiglu" else 2) * kind.feed_forward
        )
        memory = self.memory_len * (keys_and_values if kind.cached else hidden) * kind.cross
        cache = self.seq_len * keys_and_values * kind.cached
        return weights + self.batch * (memory + cache) + 2 * self.tokens * hidden

    def live_values(self, sizes: Architecture, holds_scores: bool) -> int:
        """About the most that the forward pass holds at once, weights aside."""
        kind, keys = self.kind, max(self.seq_len, self.memory_len * self.kind.cross)
        attention = 6 * sizes.hidden + 3 * sizes.heads * keys * holds_scores
        per_token = 5 * sizes.hidden + max(
            attention * kind.attention, 6 * sizes.ffn * kind.feed_forward
        )
        stored = self.seq_len * kind.cached + 3 * self.memory_len * kind.cross
        return self.tokens * per_token + self.batch * stored * 2 * sizes.kv_heads * sizes._head_size

    def bind(
        self, layer: Layer, random: Callable[[tuple[int, ...]], Tensor]
    ) -> tuple[Callable[..., Tensor], list[Tensor]]:
        """The forward pass and its inputs. Calling it again gives the same result."""
        kind, sizes, batch = self.kind, layer._architecture, self.batch
        inputs = [random((batch, self.tokens // batch, sizes.hidden))]
        if kind.cross:
            inputs.append(random((batch, self.memory_len, sizes.hidden)))
        layer._reach(self.seq_len)  # now, not while it is compiled or captured
        if kind.cached:
            past = random((2, batch, sizes.kv_heads, self.seq_len, sizes._head_size))
            cache, position = (past[0], past[1]), self.seq_len - 1
            memory = layer.project_memory(inputs.pop()) if kind.cross else None
            return lambda x: layer(x, cache=cache, position=position, memory=memory), inputs
        if kind.cross:
            return lambda x, y: layer(x, causal=True, memory=layer.project_memory(y)), inputs
        if kind.attention and kind.feed_forward:
            return lambda x: layer(x, causal=kind.causal), inputs
        if kind.attention:
            return lambda x: layer._self_attention(x, False), inputs
        return layer._feed_forward if kind.feed_forward else lambda x: layer._norm("ffn", x), inputs
