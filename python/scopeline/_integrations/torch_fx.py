"""Hides scopes from FX, which rewrites a function's code to make plain parameters of *args."""

import sys
from typing import Any

from scopeline._recording.wrappers import undecorated


def attach() -> None:
    tracing: Any = sys.modules["torch.fx._symbolic_trace"]  # torch itself is still being imported
    patch = tracing._patch_function
    tracing._patch_function = lambda fn, *args, **kwargs: patch(undecorated(fn), *args, **kwargs)
