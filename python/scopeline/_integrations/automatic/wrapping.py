"""Puts a library's function inside a phase."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from scopeline.torch._patches import Patches
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._untraced import untraced, untraced_alone

_CHECKPOINT = guard_of("checkpoint")


def wrap(
    patches: Patches, begin: Callable[..., Phase | None], name: str, owner: object, *aliases: object
) -> None:
    """`begin` gets the call's arguments. `aliases` export the same function, as pickle checks."""
    function = getattr(owner, name)

    @functools.wraps(function)
    @untraced_alone
    def in_phase(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or (phase := begin(*args, **kwargs)) is None:
            return function(*args, **kwargs)
        try:
            return function(*args, **kwargs)
        finally:
            phase.close()

    for one in owner, *aliases:
        if getattr(one, name) is function:
            patches.set(one, name, in_phase)


@untraced
def begin_saving(*args: object, **_: object) -> Phase | None:
    # Pickling a tensor saves its storage, and is no checkpoint.
    is_pickling = args and isinstance(args[0], torch.TypedStorage | torch.UntypedStorage)
    if is_pickling or not {"checkpoint", "data", "batch", "compile"}.isdisjoint(thread.kinds):
        return None
    return Phase("checkpoint", _CHECKPOINT)
