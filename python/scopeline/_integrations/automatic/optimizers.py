"""Times optimizers, whose steps end the program's."""

import functools
from typing import Any

import torch
from torch.autograd.profiler import record_function
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from scopeline._integrations.automatic.wrapping import wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.updates import Arguments, begin_update, begin_upkeep, end_update
from scopeline.torch._untraced import untraced_alone


def attach(patches: Patches, library: str) -> None:
    # Hooks, because a learning rate scheduler keeps the step() that it found.
    patches.on_undo(register_optimizer_step_pre_hook(_before_step).remove)
    patches.on_undo(register_optimizer_step_post_hook(_after_step).remove)
    _notice_exceptions(patches)
    for owner in torch.optim.Optimizer, torch.nn.Module:
        wrap(patches, begin_upkeep, "zero_grad", owner)


@untraced_alone
def _before_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments | None:
    return None if torch.compiler.is_compiling() else begin_update(args, kwargs)


@untraced_alone
def _after_step(optimizer: Any, args: object, kwargs: object) -> None:
    if not torch.compiler.is_compiling():
        end_update(optimizer)


def _notice_exceptions(patches: Patches) -> None:
    """No hook runs after a step that raises, but the annotation around them all ends."""
    leave = record_function.__exit__

    @functools.wraps(leave)  # so that TorchScript compiles the original
    @untraced_alone
    def __exit__(self: Any, exc_type: Any, exc_value: Any, traceback: Any) -> Any:
        if exc_type is not None and str(self.name).startswith("Optimizer.step#"):
            end_update(None)
        return leave(self, exc_type, exc_value, traceback)

    patches.set(record_function, "__exit__", __exit__)
