"""Times the waits for functional collectives, which DTensor uses."""

import sys
from typing import Any

from scopeline._integrations.automatic.wrapping import wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.collectives import Collective, Wait, begin_wait
from scopeline.torch._untraced import untraced


def attach(patches: Patches, library: str) -> None:
    for name in "trigger_wait", "wait":
        wrap(patches, _begin, name, sys.modules[library].AsyncCollectiveTensor)


@untraced
def _begin(tensor: Any) -> Wait | None:
    return None if tensor.completed else begin_wait(Collective())
