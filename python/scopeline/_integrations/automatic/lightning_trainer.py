"""Times Lightning's evaluation and saving as a whole, under either of its names."""

import sys

from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.passes import begin_evaluation


def attach(patches: Patches, library: str) -> None:
    wrap(patches, begin_saving, "save_checkpoint", sys.modules[library].Trainer)
    # Not the whole loop, in which checkpoints are saved.
    loop = sys.modules[f"{library}.loops.evaluation_loop"]._EvaluationLoop
    wrap(patches, begin_evaluation, "_evaluation_step", loop)
