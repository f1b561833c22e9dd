"""Lets go of CUPTI before torch.profiler asks for it, which that does only once."""

import functools
from typing import Any

import torch

from scopeline._native import give_up_kernels
from scopeline.torch._patches import Patches


def attach(patches: Patches, library: str) -> None:
    profile = torch.autograd.profiler.profile
    prepare: Any = profile._prepare_trace

    @functools.wraps(prepare)
    def give_way(self: Any) -> Any:
        if self.use_device == "cuda":
            give_up_kernels()
        return prepare(self)

    patches.set(profile, "_prepare_trace", give_way)
