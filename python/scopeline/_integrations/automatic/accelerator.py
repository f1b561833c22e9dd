"""Times Accelerate's saving, and its loaders, which fetch a batch ahead and move it."""

import functools
import sys
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from scopeline._integrations.automatic.loaders import timed_next
from scopeline._integrations.automatic.wrapping import begin_saving, wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.fetches import note_start
from scopeline.torch._untraced import untraced_alone

_Iterate = Callable[[Any], Generator[Any, None, None]]


def attach(patches: Patches, library: str) -> None:
    for name in "save_state", "save_model":
        wrap(patches, begin_saving, name, sys.modules[library].Accelerator)
    loaders = sys.modules["accelerate.data_loader"]
    for loader in loaders.DataLoaderShard, loaders.DataLoaderDispatcher:
        patches.set(loader, "__iter__", _timed(loader.__iter__))


def _timed(iterate: _Iterate) -> _Iterate:
    @functools.wraps(iterate)
    @untraced_alone
    def __iter__(loader: Any) -> Generator[Any, None, None]:
        with closing(iterate(loader)) as batches:
            advance = timed_next(lambda _: next(batches))
            note_start(loader)
            while True:
                try:
                    batch = advance(loader)
                except StopIteration:
                    return
                yield batch
                del batch

    return __iter__
