"""Generates tokens with a decoder layer of random weights, and prints where the time went."""

import numpy as np
from decoder import DecoderLayer, Weights
from reference import reference_layer

from scopeline import perf_guard, scope

BATCH, TOKENS, SOURCE_TOKENS = 4, 128, 64
WIDTH, HEADS, VOCABULARY = 512, 8, 2000


def main() -> None:
    rng = np.random.default_rng(0)
    weights = Weights.random(WIDTH, HEADS, rng)
    embedding = rng.standard_normal((VOCABULARY, WIDTH), np.float32)
    positions = rng.standard_normal((TOKENS, WIDTH), np.float32)
    head = rng.standard_normal((WIDTH, VOCABULARY), np.float32)
    memory = rng.standard_normal((BATCH, SOURCE_TOKENS, WIDTH), np.float32)
    tokens = np.zeros(BATCH, np.intp)
    inputs, outputs = [], []

    with perf_guard("info"):
        layer = DecoderLayer(weights, memory, TOKENS)
        for position in positions:
            with scope("embed"):
                inputs.append(embedding[tokens] + position)
            outputs.append(layer.step(inputs[-1]))
            with scope("next_token"):
                tokens = (outputs[-1] @ head).argmax(-1)

    expected = reference_layer(weights, np.stack(inputs, axis=1), memory)
    np.testing.assert_allclose(np.stack(outputs, axis=1), expected, atol=1e-4)
    print(f"\nGenerated {TOKENS} tokens for {BATCH} sequences; all outputs match the reference.")


if __name__ == "__main__":
    main()
