"""Times generate(), with its prefill and each further token."""

import functools
import sys
from typing import Any

import torch

from scopeline.torch._patches import Patches
from scopeline.torch._phases.generation import Generation
from scopeline.torch._phases.stack import thread
from scopeline.torch._untraced import untraced_alone


def attach(patches: Patches, library: str) -> None:
    mixin = sys.modules[library].GenerationMixin
    original, is_unfinished = mixin.generate, mixin._has_unfinished_sequences

    @functools.wraps(original)
    @untraced_alone
    def generate(self: Any, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(self, *args, **kwargs)
        outer, result = thread.generation, None
        # An assistant's tokens are part of the call that it assists.
        own = thread.generation = None if "generate" in thread.kinds else Generation()
        try:
            result = original(self, *args, **kwargs)
            return result
        finally:
            thread.generation = outer
            if own:
                own.close(self, args, kwargs, result)

    # It reads whether the last token ended the text, so that token's work is done by then.
    @functools.wraps(is_unfinished)
    @untraced_alone
    def has_unfinished_sequences(*args: Any, **kwargs: Any) -> Any:
        goes_on = is_unfinished(*args, **kwargs)
        if not torch.compiler.is_compiling() and thread.generation:
            thread.generation.note_turn(bool(goes_on))
        return goes_on

    patches.set(mixin, "generate", generate)
    patches.set(mixin, "_has_unfinished_sequences", has_unfinished_sequences)
