"""The same layer by the book: the whole sequence at once, a mask, no cache, in float64."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Exact = NDArray[np.float64]


def reference_layer(
    weights: Mapping[str, Array], heads: int, inputs: Array, encoded: Array
) -> Exact:
    """`inputs` is (batch, tokens, width)."""

    def linear(name: str, x: Exact) -> Exact:
        return x @ weights[name] + weights[f"{name}.bias"]

    def norm(name: str, x: Exact) -> Exact:
        normed: Exact = (x - x.mean(-1)[..., None]) / np.sqrt(x.var(-1) + 1e-5)[..., None]
        return normed * weights[name] + weights[f"{name}.bias"]

    x = inputs.astype(np.float64)
    query, key, value = np.split(linear("self_attn.qkv", norm("self_attn.norm", x)), 3, axis=-1)
    x += linear("self_attn.out", _attention(query, key, value, heads, causal=True))

    key, value = np.split(linear("cross_attn.kv", encoded.astype(np.float64)), 2, axis=-1)
    query = linear("cross_attn.query", norm("cross_attn.norm", x))
    x += linear("cross_attn.out", _attention(query, key, value, heads, causal=False))

    x += linear("ffn.gemm1", np.clip(linear("ffn.gemm0", norm("ffn.norm", x)), 0, None))
    return x


def _attention(query: Exact, key: Exact, value: Exact, heads: int, *, causal: bool) -> Exact:
    outputs = []
    for q, k, v in zip(*(np.split(x, heads, axis=-1) for x in (query, key, value)), strict=True):
        weights = np.exp(np.einsum("bqd,bkd->bqk", q, k) / np.sqrt(q.shape[-1]))
        if causal:
            weights = np.tril(weights)
        outputs.append(weights / weights.sum(-1)[..., None] @ v)
    return np.concatenate(outputs, axis=-1)
