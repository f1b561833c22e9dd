"""Times the compilation of a backward graph, which waits until that is first run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scopeline._integrations.automatic.compiling import begin_compiling
from scopeline.torch._patches import Patches
from scopeline.torch._untraced import untraced_alone


def attach(patches: Patches, library: str) -> None:
    wrappers = sys.modules[library]
    track = wrappers.track_graph_compiling

    @contextmanager
    @untraced_alone
    def track_graph_compiling(*args: Any, **kwargs: Any) -> Iterator[None]:
        phase = begin_compiling("backward")
        try:
            with track(*args, **kwargs):
                yield
        finally:
            if phase:
                phase.close()

    patches.set(wrappers, "track_graph_compiling", track_graph_compiling)
