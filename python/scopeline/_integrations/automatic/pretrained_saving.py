"""Times save_pretrained."""

import sys

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches


def attach(patches: Patches, library: str) -> None:
    wrap(patches, begin_saving, "save_pretrained", sys.modules[library].PreTrainedModel)
