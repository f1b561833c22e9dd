"""Times the saving of safetensors."""

import sys

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches


def attach(patches: Patches, library: str) -> None:
    # The last is for a program that has already imported the others by name.
    for name in "save_file", "save_model", "serialize_file":
        wrap(patches, begin_saving, name, sys.modules[library])
