"""Generates tokens with a decoder layer of random weights, and prints where the time went."""

import numpy as np
from reference import reference_layer

from scopeline import perf_guard, scope
from scopeline.bench.layers import Architecture, Layer

BATCH, TOKENS, SOURCE_TOKENS = 4, 128, 64
WIDTH, HEADS, VOCABULARY = 512, 8, 2000


def main() -> None:
    rng = np.random.default_rng(0)
    sizes = Architecture(
        hidden=WIDTH, heads=HEADS, kv_heads=HEADS, ffn=4 * WIDTH, activation="relu"
    )
    layer = Layer(sizes, cross=True, seed=1)  # it has scopes inside
    embedding = rng.standard_normal((VOCABULARY, WIDTH), np.float32)
    positions = rng.standard_normal((TOKENS, WIDTH), np.float32)
    head = rng.standard_normal((WIDTH, VOCABULARY), np.float32)
    encoded = rng.standard_normal((BATCH, SOURCE_TOKENS, WIDTH), np.float32)
    tokens = np.zeros((BATCH, 1), np.intp)
    inputs, outputs = [], []

    with perf_guard("info"):
        cache, memory = layer.new_cache(BATCH, TOKENS), layer.project_memory(encoded)
        for position in range(TOKENS):
            with scope("embed"):
                inputs.append(embedding[tokens] + positions[position])
            with scope("layer"):
                outputs.append(layer(inputs[-1], cache=cache, position=position, memory=memory))
            with scope("next_token"):
                tokens = (outputs[-1][:, 0] @ head).argmax(-1, keepdims=True)

    expected = reference_layer(layer.weights, HEADS, np.concatenate(inputs, axis=1), encoded)
    np.testing.assert_allclose(np.concatenate(outputs, axis=1), expected, atol=1e-4)
    print(f"\nGenerated {TOKENS} tokens for {BATCH} sequences; all outputs match the reference.")


if __name__ == "__main__":
    main()
