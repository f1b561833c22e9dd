"""What all observations share. PyTorch is patched only while some module is observed."""

import ctypes
import os
import threading
from collections.abc import Callable
from itertools import count
from typing import Any

import torch

from scopeline._native import CallSlot, ModuleTracker
from scopeline._stand_ins import nothing_observed
from scopeline.torch._backward import Backward, stamp
from scopeline.torch._modules import Claim, Found, Observed
from scopeline.torch._patches import Patches, private
from scopeline.torch._paths import Paths

_SLOT = "_compiled_call_impl"


CallSlot.show_to_tracers(nothing_observed)


def _node_counter() -> int:
    """The address of at::sequence_number::peek. Its Python binding costs as much as ten scopes."""
    function = private(ctypes.CDLL(torch._C.__file__), "_ZN2at15sequence_number4peekEv")
    return ctypes.c_size_t.from_buffer(function).value


class _Watch:
    def __init__(self) -> None:
        private(torch.nn.Module, _SLOT)
        private(torch.nn.Module, "_call_impl")
        self.tracker = ModuleTracker(_node_counter(), stamp)
        self.paths = Paths(self.tracker)
        self.observed: dict[int, Observed] = {}
        self.times_operators = False
        self.patches = Patches()
        Backward(self.tracker, lambda: self.times_operators).install(self.patches)
        self.patches.set(torch.nn.Module, _SLOT, CallSlot(self.tracker))

    def find(self, module: torch.nn.Module) -> Observed:
        key = id(module)
        if key not in self.observed:
            self.observed[key] = Observed(module, self.paths, lambda _: self._forget(key))
        return self.observed[key]

    def name_for(self, model: Observed) -> str:
        """Models of one class are told apart, as a student is from its teacher."""
        taken = {claim.model_name for one in list(self.observed.values()) for claim in one.claims}
        names = (model.type_name + f" ({at})" * (at > 1) for at in count(1))
        own = (claim.model_name for claim in model.claims if claim.names == [""])
        return next(own, None) or next(name for name in names if name not in taken)

    def settle(self, changed: list[Observed]) -> None:
        global _watch
        for one in changed:
            one.update()
            if not one.claims and self.observed.get(one.key) is one:
                del self.observed[one.key]
        if self.times_operators or any(claim.ops for one in changed for claim in one.claims):
            everyone = list(self.observed.values())
            self.times_operators = any(claim.ops for one in everyone for claim in one.claims)
        if not self.observed and self.tracker.adopt is None and _watch is self:
            _watch = None
            self.patches.undo()

    def _forget(self, key: int) -> None:
        with _lock:
            if (gone := self.observed.get(key)) is not None:
                gone.claims.clear()
                self.settle([gone])


_watch: _Watch | None = None
_lock = threading.RLock()
os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def _current() -> _Watch:
    global _watch
    _watch = _watch or _Watch()
    return _watch


def claim(
    modules: list[Found], backward: bool, ops: bool, *, numbered: bool = True
) -> list[tuple[Observed, Claim]]:
    """The first module is the model."""
    with _lock:
        watch, model = _current(), object()
        everyone = [watch.find(module) for module, _, _ in modules]
        name = watch.name_for(everyone[0]) if numbered else everyone[0].type_name
        claims = [Claim(model, name, names, backward, ops) for _, names, _ in modules]
        for one, new in zip(everyone, claims, strict=True):
            one.claims.append(new)
        watch.settle(everyone)
        return list(zip(everyone, claims, strict=True))


def release(claims: list[tuple[Observed, Claim]]) -> None:
    with _lock:
        for one, old in claims:
            one.claims = [other for other in one.claims if other is not old]
        if _watch is not None:
            _watch.settle([one for one, _ in claims])


def adopt_with(adopt: Callable[[Any], None]) -> None:
    """`adopt` is told of each module that is called while unobserved."""
    with _lock:
        _current().tracker.adopt = adopt
