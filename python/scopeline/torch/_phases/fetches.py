"""Follows the waits for a DataLoader."""

import weakref
from contextlib import suppress
from typing import Any

import torch

from scopeline.torch._phases.batches import Feed
from scopeline.torch._phases.passes import EVALUATION
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._phases.steps import steps
from scopeline.torch._untraced import untraced

_DATA, _BATCH = guard_of("data", on_gpu=True), guard_of("batch", "load batch")
_START, _FIRST = guard_of("data", "start workers"), guard_of("data", "first batch")

# By loader, and by iterator. Neither gets an attribute, which would end up in its pickle.
_feeds: weakref.WeakKeyDictionary[object, Feed] = weakref.WeakKeyDictionary()


class Fetch(Phase):
    __slots__ = "_feed", "_is_counted", "_part"

    def __init__(self, feed: Feed, starts: bool) -> None:
        is_evaluation = feed.is_for_evaluation
        if is_evaluation is None:
            is_evaluation = steps.is_training and not torch.is_grad_enabled()
        self._feed, self._is_counted = feed, not thread.kinds
        if is_evaluation:
            super().__init__("evaluation", EVALUATION)
        else:
            thread.is_evaluating = False
            super().__init__("data", _DATA)
        part = _START if starts else _FIRST if feed.has_just_started else None
        feed.has_just_started = starts
        self._part = Phase("data", part) if part and feed.workers and not is_evaluation else None

    @untraced
    def close(self, has_returned: bool = True) -> None:
        if self._part:
            self._part.close()
        super().close()

    @untraced
    def note_iterator(self, iterator: object) -> None:
        with suppress(TypeError):
            _feeds[iterator] = self._feed

    @untraced
    def note_batch(self, batch: object) -> None:
        if self._is_counted:
            try:
                samples = self._feed.samples_in(batch)
            except Exception:  # a nested tensor has no shape
                samples = None
            thread.tally.add_batch(self._feed, samples)
            thread.tally.last_feed = self._feed

    @untraced
    def note_end(self) -> None:
        if self._is_counted and self._feed.is_for_evaluation is False:
            thread.tally.note_end_of_batches()


@untraced
def begin_fetch(source: Any, starts: bool = False) -> Fetch | None:
    """`source` is a loader or its iterator."""
    kinds = thread.kinds
    if kinds and not {"data", "batch", "evaluation"}.isdisjoint(kinds):
        return None
    return Fetch(_feed_of(source), starts)


@untraced
def note_start(loader: Any) -> None:
    """For one that starts its workers in its first fetch."""
    _feed_of(loader).has_just_started = True


def _feed_of(source: Any) -> Feed:
    try:
        return _feeds.get(source) or _feeds.setdefault(source, _new_feed(source))
    except TypeError:  # it cannot be hashed
        return _new_feed(source)


def _new_feed(source: Any) -> Feed:
    sampler = getattr(source, "_index_sampler", None)
    workers = getattr(source, "num_workers", getattr(source, "_num_workers", None))
    return Feed(getattr(sampler, "batch_size", None), workers)


@untraced
def begin_batch(*_: object, **__: object) -> Phase | None:
    is_worker = torch.utils.data.get_worker_info() is not None
    return Phase("batch", _BATCH) if is_worker and not thread.kinds else None
