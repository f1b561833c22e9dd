"""Times the Trainer's evaluation and saving as a whole."""

import sys

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.passes import begin_evaluation


def attach(patches: Patches, library: str) -> None:
    trainer = sys.modules[library].Trainer
    wrap(patches, begin_evaluation, "evaluation_loop", trainer)
    for name in "_save_checkpoint", "save_model":
        wrap(patches, begin_saving, name, trainer)
