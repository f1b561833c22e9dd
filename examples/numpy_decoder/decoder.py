"""A transformer decoder layer in NumPy that takes one token at a time, with scopes inside."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scopeline import scope

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Weights:
    heads: int
    self_qkv: Array
    self_out: Array
    cross_query: Array
    cross_kv: Array
    cross_out: Array
    ffn_in: Array
    ffn_out: Array

    @classmethod
    def random(cls, width: int, heads: int, rng: np.random.Generator) -> "Weights":
        def matrix(rows: int, columns: int) -> Array:
            return rng.standard_normal((rows, columns), np.float32) / np.float32(rows**0.5)

        return cls(
            heads=heads,
            self_qkv=matrix(width, 3 * width),
            self_out=matrix(width, width),
            cross_query=matrix(width, width),
            cross_kv=matrix(width, 2 * width),
            cross_out=matrix(width, width),
            ffn_in=matrix(width, 4 * width),
            ffn_out=matrix(4 * width, width),
        )


class DecoderLayer:
    """Pre-norm self-attention, cross-attention over `memory`, and a feed-forward block."""

    def __init__(self, weights: Weights, memory: Array, max_tokens: int) -> None:
        self.weights = weights
        batch, length, width = memory.shape
        head_width = width // weights.heads
        with scope("memory_kv"):
            projected = (memory @ weights.cross_kv).reshape(batch, length, 2, weights.heads, -1)
            self.memory_cache = np.ascontiguousarray(projected.transpose(2, 0, 3, 1, 4))
        self.cache = np.zeros((2, batch, weights.heads, max_tokens, head_width), np.float32)
        self.length = 0

    @scope("layer")
    def step(self, x: Array) -> Array:
        """The output for the next position. `x` is (batch, width)."""
        x = x + self.self_attention(x)
        x = x + self.cross_attention(x)
        return x + self.feed_forward(x)

    @scope("self_attn")
    def self_attention(self, x: Array) -> Array:
        x = layer_norm(x)
        with scope("qkv"):
            qkv = (x @ self.weights.self_qkv).reshape(len(x), 3, self.weights.heads, -1)
        with scope("cache"):
            self.cache[:, :, :, self.length] = qkv[:, 1:].swapaxes(0, 1)
            self.length += 1
        context = attend(qkv[:, 0], self.cache[:, :, :, : self.length])
        with scope("out"):
            return context @ self.weights.self_out

    @scope("cross_attn")
    def cross_attention(self, x: Array) -> Array:
        x = layer_norm(x)
        with scope("query"):
            query = (x @ self.weights.cross_query).reshape(len(x), self.weights.heads, -1)
        context = attend(query, self.memory_cache)
        with scope("out"):
            return context @ self.weights.cross_out

    @scope("ffn")
    def feed_forward(self, x: Array) -> Array:
        x = layer_norm(x)
        with scope("gemm0"):
            x = x @ self.weights.ffn_in
        with scope("relu"):
            x = np.maximum(x, 0)
        with scope("gemm1"):
            return x @ self.weights.ffn_out


@scope("norm")
def layer_norm(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    normed: Array = centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
    return normed


@scope
def attend(query: Array, keys_and_values: Array) -> Array:
    keys, values = keys_and_values
    scores = query[:, :, None] @ keys.swapaxes(-1, -2) / np.float32(query.shape[-1] ** 0.5)
    scores = np.exp(scores - scores.max(-1, keepdims=True))
    context: Array = scores / scores.sum(-1, keepdims=True) @ values
    return context.reshape(len(query), -1)
