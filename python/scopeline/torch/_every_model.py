"""Observes whichever models the program calls, for `scopeline run --modules`."""

import weakref

import torch

from scopeline._native import ENABLED
from scopeline.torch import _watch
from scopeline.torch._modules import named_modules, unwrapped

# Those that a compiled wrapper stands in for.
_wrapped: "weakref.WeakValueDictionary[int, torch.nn.Module]" = weakref.WeakValueDictionary()


def observe_every_model() -> None:
    if ENABLED:
        _watch.adopt_with(adopt)


def adopt(model: torch.nn.Module) -> None:
    if id(model) in _wrapped or "_modules" not in vars(model) or torch.compiler.is_compiling():
        return
    modules = named_modules(model)
    for module, _, _ in modules:
        if (inner := unwrapped(module)) is not module:
            _wrapped[id(inner)] = inner
    # Programs make modules such as losses anew for each call, and those must share a name.
    _watch.claim(modules, backward=True, ops=False, numbered=False)
