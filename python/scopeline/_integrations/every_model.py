"""Observes whichever models the program calls, for `scopeline run --modules`."""

from scopeline._native import ENABLED
from scopeline.torch import _watch


def attach() -> None:
    if ENABLED:
        _watch.adopt_models()
