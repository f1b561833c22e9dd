"""Observes whichever models the program calls, for `scopeline run --modules`."""

from scopeline._native import ENABLED
from scopeline.torch import _watch
from scopeline.torch._features import Feature, has


def attach() -> None:
    if ENABLED and has(Feature.MODELS):
        _watch.adopt_models()
