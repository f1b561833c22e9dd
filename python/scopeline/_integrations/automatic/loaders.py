"""Times the waits for a DataLoader, and its workers' batches."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import dataloader
from torch.utils.data._utils import fetch

from scopeline._integrations.automatic.wrapping import wrap
from scopeline.torch._features import require
from scopeline.torch._patches import Patches
from scopeline.torch._phases.fetches import begin_batch, begin_fetch
from scopeline.torch._untraced import untraced_alone


def attach(patches: Patches, library: str) -> None:
    require("_C.DisableTorchFunction")
    loader, iterator = dataloader.DataLoader, dataloader._BaseDataLoaderIter
    patches.set(loader, "__iter__", _timed_iter(loader.__iter__))
    patches.set(iterator, "__next__", timed_next(iterator.__next__))
    for fetcher in fetch._MapDatasetFetcher, fetch._IterableDatasetFetcher:
        wrap(patches, begin_batch, "fetch", fetcher)


def _timed_iter(make: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(make)
    @untraced_alone
    def __iter__(loader: Any) -> Any:
        if torch.compiler.is_compiling() or (phase := begin_fetch(loader, starts=True)) is None:
            return make(loader)
        try:
            phase.note_iterator(iterator := make(loader))
            return iterator
        finally:
            phase.close()

    return __iter__


def timed_next(advance: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`advance` takes a loader or its iterator, and returns the next batch."""

    @functools.wraps(advance)
    @untraced_alone
    def __next__(source: Any) -> Any:
        if torch.compiler.is_compiling() or (phase := begin_fetch(source)) is None:
            return advance(source)
        try:
            batch = advance(source)
        except StopIteration:
            phase.note_end()
            raise
        finally:
            phase.close()
        phase.note_batch(batch)
        return batch

    return __next__
