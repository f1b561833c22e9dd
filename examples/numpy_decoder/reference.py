"""The same layer by the book: the whole sequence at once, a mask, no cache, in float64."""

import numpy as np
from decoder import Array, Weights
from numpy.typing import NDArray

Exact = NDArray[np.float64]


def reference_layer(weights: Weights, inputs: Array, memory: Array) -> Exact:
    """`inputs` is (batch, tokens, width)."""
    x = inputs.astype(np.float64)
    query, key, value = np.split(_norm(x) @ weights.self_qkv, 3, axis=-1)
    x += _attention(query, key, value, weights.heads, causal=True) @ weights.self_out

    key, value = np.split(memory.astype(np.float64) @ weights.cross_kv, 2, axis=-1)
    query = _norm(x) @ weights.cross_query
    x += _attention(query, key, value, weights.heads, causal=False) @ weights.cross_out

    x += np.clip(_norm(x) @ weights.ffn_in, 0, None) @ weights.ffn_out
    return x


def _norm(x: Exact) -> Exact:
    normed: Exact = (x - x.mean(-1)[..., None]) / np.sqrt(x.var(-1) + 1e-5)[..., None]
    return normed


def _attention(query: Exact, key: Exact, value: Exact, heads: int, *, causal: bool) -> Exact:
    outputs = []
    for q, k, v in zip(*(np.split(x, heads, axis=-1) for x in (query, key, value)), strict=True):
        weights = np.exp(np.einsum("bqd,bkd->bqk", q, k) / np.sqrt(q.shape[-1]))
        if causal:
            weights = np.tril(weights)
        outputs.append(weights / weights.sum(-1)[..., None] @ v)
    return np.concatenate(outputs, axis=-1)
