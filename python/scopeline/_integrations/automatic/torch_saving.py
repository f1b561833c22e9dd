"""Times torch.save."""

import torch

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches


def attach(patches: Patches, library: str) -> None:
    wrap(patches, begin_saving, "save", torch.serialization, torch)
    wrap(patches, begin_saving, "_save", torch.serialization)  # after `from torch import save`
