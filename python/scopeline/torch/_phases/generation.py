"""Follows a call of generate()."""

from typing import Any

import torch

from scopeline._native import begin_steps, count
from scopeline.torch._phases.passes import begin_evaluation, known
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._phases.steps import Level, steps
from scopeline.torch._phases.tally import Counts
from scopeline.torch._untraced import untraced

_GENERATE, _PREFILL, _DECODE = map(guard_of, ("generate", "prefill", "decode"))


class Generation:
    @untraced
    def __init__(self) -> None:
        known.look_for_gpu()
        self._evaluation = begin_evaluation()
        self._is_step = not thread.kinds and steps.reach(Level.GENERATE)
        if self._is_step:
            begin_steps()
        self._whole = Phase("generate", _GENERATE)
        self._token: Phase | None = Phase("prefill", _PREFILL)
        self._has_looped = False

    @untraced
    def note_turn(self, goes_on: bool) -> None:
        """The loop asks whether to go on before its first token, and after each."""
        if self._has_looped and self._token:
            self._token.close()
            self._token = Phase("decode", _DECODE) if goes_on else None
        self._has_looped = True

    @untraced
    def close(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
        """`result` is None if it has raised."""
        if self._token:
            self._token.close()
        try:
            samples, tokens = _counts_of(model, args, kwargs, result)
        except Exception:  # a model may generate anything
            samples = tokens = None
        if tokens is not None:
            count("tokens", tokens)
        self._whole.close()
        if self._evaluation:
            self._evaluation.close()
        if self._is_step and result is not None and steps.reach(Level.GENERATE):
            steps.end((samples, tokens))


def _counts_of(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Counts:
    sequences = getattr(result, "sequences", result)
    given = (*args[:1], *map(kwargs.get, ("input_ids", "inputs", "inputs_embeds")))
    prompt = next((one for one in given if isinstance(one, torch.Tensor)), None)
    if model.config.is_encoder_decoder:
        start = kwargs["decoder_input_ids"].shape[1] if "decoder_input_ids" in kwargs else 1
    elif prompt is None:
        start = 1
    else:
        start = 0 if prompt.is_floating_point() else prompt.shape[1]
    rows, length = sequences.shape
    samples = rows if prompt is None else prompt.shape[0]
    configs = kwargs.get("generation_config"), *args[1:2], model.generation_config
    choices = kwargs.get("eos_token_id"), *(getattr(one, "eos_token_id", None) for one in configs)
    ends = next((one for one in choices if one is not None), None)
    if rows == 1 or ends is None:
        return samples, rows * max(length - start, 0)
    # A row that ends early is padded. generate() has already waited for these tokens.
    ends = set(torch.as_tensor(ends).flatten().tolist())
    return samples, sum(
        next((at for at, token in enumerate(row, 1) if token in ends), len(row))
        for row in sequences[:, start:].tolist()
    )
