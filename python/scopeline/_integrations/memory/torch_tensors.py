"""Follows PyTorch's allocators, and its optimizers for their state."""

from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from scopeline.torch._features import Feature, has
from scopeline.torch._patches import Patches
from scopeline.torch._tensors import census
from scopeline.torch._tensors.allocators import follow_allocators


def attach(patches: Patches, library: str) -> None:
    if not has(Feature.TENSORS):
        return
    follow_allocators(patches)
    patches.on_undo(census.end)
    patches.on_undo(register_optimizer_step_pre_hook(census.before_update).remove)
    patches.on_undo(register_optimizer_step_post_hook(census.after_update).remove)
