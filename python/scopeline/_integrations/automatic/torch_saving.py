"""Times torch.save."""

import torch

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches


def attach(patches: Patches, library: str) -> None:
    wrap(patches, begin_saving, "save", torch.serialization, torch)
    builtins, key = torch.jit._builtins._get_builtin_table(), id(torch.save)
    builtins[key] = "aten::save"  # as TorchScript knows the original
    patches.on_undo(lambda: builtins.pop(key, None))
    wrap(patches, begin_saving, "_save", torch.serialization)  # after `from torch import save`
