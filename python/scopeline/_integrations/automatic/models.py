"""Observes whichever models the program calls, and follows their outermost calls."""

import os

from scopeline.torch import _watch
from scopeline.torch._features import Feature, has
from scopeline.torch._patches import Patches
from scopeline.torch._phases.collectives import forget_groups
from scopeline.torch._phases.growth import leak_search
from scopeline.torch._phases.passes import begin_backward, begin_call, known
from scopeline.torch._phases.stack import thread
from scopeline.torch._phases.steps import steps


def attach(patches: Patches, library: str) -> None:
    _forget()
    patches.on_undo(_detach)
    patches.on_undo(leak_search.undo)
    if has(Feature.MODELS):
        _watch.find_phases(begin_call, begin_backward)


def _detach() -> None:
    _watch.find_phases(None, None)
    _forget()


def _forget() -> None:
    thread.forget()
    steps.forget()
    known.forget()
    forget_groups()


os.register_at_fork(after_in_child=_forget)  # a worker is forked in the middle of a phase
