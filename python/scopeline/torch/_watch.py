"""What all observations share. PyTorch is patched only while some module is observed."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from traceback import walk_stack

import torch

from scopeline._native import ENABLED, CallSlot, ModuleTracker
from scopeline._recording.stand_ins import nothing_observed
from scopeline.torch._backward import Announce, Backward
from scopeline.torch._devices import Devices
from scopeline.torch._features import Feature, has
from scopeline.torch._modules import Claim, Model, Observed, Paths
from scopeline.torch._patches import Patches
from scopeline.torch._stamps import stamper
from scopeline.torch._symbols import node_counter
from scopeline.torch._tree import has_forward, ids_under, is_at, named_modules, unwrapped

_SLOT = "_compiled_call_impl"


def _is_compilers_graph(module: torch.nn.Module) -> bool:
    """A back end may run what torch.compile traced as a module, which is no layer of the model."""
    if not isinstance(module, torch.fx.GraphModule):
        return False
    files = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    callers = (
        name for name in files if not name.startswith(("scopeline.", "torch.nn", "torch.fx"))
    )
    return next(callers, "").startswith(("torch._functorch", "torch._dynamo.backends"))


class _Watch:
    def __init__(self) -> None:
        self.tracker = ModuleTracker(node_counter(), stamper(), meet)
        self.paths = Paths(self.tracker)
        self.observed: dict[int, Observed] = {}
        self.claimed: set[Observed] = set()
        self.models: set[Model] = set()  # those of observe(), while they last
        self.adopted: set[Model] | None = None  # None unless every model is observed
        self.adopts_for_good = self.finds_phases = False
        self.timing_operators: set[Model] = set()
        self.patches = Patches()
        self.backward: Backward | None = None
        if has(Feature.BACKWARD):
            self.backward = Backward(self.paths, self.timing_operators, Devices(self._roots))
            self.backward.install(self.patches)
        self.patches.set(torch.nn.Module, _SLOT, CallSlot(self.tracker))

    def _roots(self) -> list[torch.nn.Module | None]:
        return [one.module() for one in [*self.models, *(self.adopted or ())]]

    def find(self, module: torch.nn.Module) -> Observed:
        key = id(module)
        if key not in self.observed:
            self.observed[key] = Observed(module, self.paths, lambda _: self._forget(key))
        return self.observed[key]

    def name_for(self, model: Model) -> str:
        """Models of one class are told apart, as a student is from its teacher."""
        others = [one for one in [*self.models, *(self.adopted or ())] if one is not model]
        taken = {other.name for other in others}
        names = (model.name + f" ({at})" * (at > 1) for at in count(1))
        own = (other.name for other in others if other.module() is model.module())
        return next(own, None) or next(name for name in names if name not in taken)

    def survey(self, model: Model) -> None:
        """Brings its claims up to date."""
        if (root := model.module()) is None:
            return
        claims: dict[Observed, Claim] = {}
        for module, names, level in (found := named_modules(root)):
            is_timed = module is root or model.is_wanted(module, names, level)
            claims[self.find(module)] = Claim(
                model, names, is_timed, has_forward(unwrapped(module))
            )
        for module, names, _ in found:
            claims.setdefault(self.find(unwrapped(module)), Claim(model, names, False))
        before, model.claims = model.claims, claims
        for one in before | claims:
            if before.get(one) != claims.get(one):
                self._set_claim(one, model, claims.get(one))

    def release(self, model: Model) -> None:
        for models in self.models, self.adopted or set(), self.timing_operators:
            models.discard(model)
        for one in model.claims:
            self._set_claim(one, model, None)
        self.end_if_idle()

    def meet(self, module: torch.nn.Module, caller: Observed | None) -> None:
        """PyTorch announces only some changes to a model. A new caller or callee shows them."""
        one = self.find(module)
        if not one.add_caller(caller):
            return
        for model in self._outgrown_models(one, caller):
            self.survey(model)
        for model, names, _, _ in one.claims:
            model.has_shrunk = False
            root = model.module()
            if root is not None and not all(is_at(root, name, module) for name in names):
                self.survey(model)
        if one.claims:
            return
        if self.adopted is not None and not _is_compilers_graph(module):
            # Not numbered: programs make modules such as losses anew for each call.
            adopted = Model(module, lambda *_: True, backward=True, ops=False)
            self.adopted.add(adopted)
            self.survey(adopted)
            return
        if module._modules:
            for part, _, _ in named_modules(module):  # spares each of them the same search
                if not (stranger := self.find(part)).claims:
                    stranger.add_caller(caller)

    def _outgrown_models(self, callee: Observed, caller: Observed | None) -> list[Model]:
        """Of those that the callee may have been put into."""
        if caller is None:
            models = [] if callee.claims else list(self.models)
        else:
            models = [claim.model for claim in caller.claims if callee not in claim.model.claims]
        # A forward() that makes a module at each call must not search the whole model each time.
        near = caller if caller and callee.type_name in caller.passing_callees else None
        outgrown = [one for one in models if self._is_outgrown(one, (near or one).module())]
        if caller and models and not outgrown:
            caller.passing_callees.add(callee.type_name)
        return outgrown

    def _is_outgrown(self, model: Model, top: torch.nn.Module | None) -> bool:
        return top is not None and any(
            self.observed.get(key) not in model.claims for key in ids_under(top)
        )

    def _set_claim(self, one: Observed, model: Model, claim: Claim | None) -> None:
        one.set_claim(model, claim)
        if one.claims:
            self.claimed.add(one)
        else:
            self.claimed.discard(one)

    def _forget(self, key: int) -> None:
        with _lock:
            if (gone := self.observed.pop(key, None)) is None:
                return
            models = [claim.model for claim in gone.claims]
            gone.end()
            self.claimed.discard(gone)
            for model in models:
                self._note_death_in(model)
            self.end_if_idle()

    def _note_death_in(self, model: Model) -> None:
        if model.module() is None:
            self.models.discard(model)
            # Its modules may outlive it, and be put into a new model at every step.
            if self.adopted and model in self.adopted:
                self.release(model)
        elif not model.has_shrunk:
            model.has_shrunk = True
            for one in model.claims:  # they may be about to move up
                one.forget_callers()

    def update_adoption(self) -> None:
        """Models are adopted unasked only while the program observes none, or its own rows would
        get other names and callers."""
        paths = self.paths
        is_automatic = self.finds_phases and not self.adopts_for_good and not self.models
        if is_automatic == paths.are_automatic or (is_automatic and self.claimed):
            return
        paths.are_automatic = is_automatic
        adopted, self.adopted = self.adopted or (), set() if is_automatic else None
        for model in adopted:
            for one in model.claims:
                self._set_claim(one, model, None)
        for one in list(self.observed.values()):
            one.forget_callers()

    def end_if_idle(self) -> None:
        global _watch
        self.update_adoption()
        is_needed = self.claimed or self.models or self.adopted is not None or self.finds_phases
        if _watch is self and not is_needed:
            _watch = None
            self.patches.undo()
            while self.observed:
                self.observed.popitem()[1].end()


_watch: _Watch | None = None
_lock = threading.RLock()
if ENABLED:
    CallSlot.show_to_tracers(nothing_observed)
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def _current() -> _Watch:
    global _watch
    _watch = _watch or _Watch()
    return _watch


def begin(model: Model) -> None:
    with _lock:
        watch = _current()
        watch.models.add(model)
        watch.update_adoption()
        if model.ops:
            watch.timing_operators.add(model)
        model.name = watch.name_for(model)
        watch.survey(model)


def survey(model: Model) -> None:
    with _lock:
        if _watch is not None and model in _watch.models:
            _watch.survey(model)


def release(model: Model) -> None:
    with _lock:
        if _watch is not None:
            _watch.release(model)


def adopt_models() -> None:
    """From now on, a module that is called while in no observed model is observed as a model."""
    with _lock:
        watch = _current()
        watch.adopts_for_good = True
        watch.update_adoption()
        watch.adopted = watch.adopted or set()


def find_phases(on_call: Callable[..., object] | None, on_backward: Announce | None) -> None:
    """These are told of each outermost call and each backward pass, until they are None."""
    with _lock:
        if (watch := _current() if on_call else _watch) is not None:
            watch.finds_phases = on_call is not None
            watch.tracker.announce_to(on_call)
            if watch.backward:
                watch.backward.announce = on_backward
            watch.end_if_idle()


def meet(module: torch.nn.Module, caller: Observed | None) -> None:
    # Any module of the program comes here, however odd or half made.
    with _lock, suppress(Exception):
        if _watch is not None and not torch.compiler.is_compiling():
            _watch.meet(module, caller)
