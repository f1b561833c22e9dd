"""An observed module: its names, and its calls whenever the native path is not enough."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch

from scopeline._native import (
    ModuleCall,
    ModulePath,
    ModuleTracker,
    categorised_scope,
    has_session_with,
    is_counting_work,
    is_describing,
    is_following_tensors,
    note_parameters,
)
from scopeline._recording.operators.calls import Inputs, described
from scopeline.torch._aten import timing_operators
from scopeline.torch._described import CallsOfModule
from scopeline.torch._flops.counting import Counts, counted_call
from scopeline.torch._tensors.census import with_census
from scopeline.torch._tree import unwrapped
from scopeline.torch._untraced import untraced

_MOST_CALLERS = 4096
_MOST_PATHS = 100_000  # as many as a thread records
_OTHER = "(other)"
_serials = count(1)


class Path:
    """A chain of module calls, with its guards."""

    def __init__(
        self, tracker: ModuleTracker, above: "Path | None", name: str, kind: str, is_automatic: bool
    ) -> None:
        self.children: dict[tuple[str, str, bool], Path] = {}
        self.full_name: str = f"{above.full_name}/{name}" if above else name
        self.native: ModulePath = tracker.add_path(
            above.native if above else None,
            categorised_scope(name, f"module,{kind}", is_automatic, above is None),
            categorised_scope(name, f"backward,{kind}", is_automatic),
            # Its callers do not run again, so its name has to spell them.
            categorised_scope(self.full_name, f"module,{kind}", is_automatic),
            self,
        )


class Paths:
    def __init__(self, tracker: ModuleTracker) -> None:
        self.tracker = tracker
        self.are_automatic = False  # the program has asked for none of the modules being timed
        self._roots: dict[tuple[str, str, bool], Path] = {}
        self._count = 0

    def find(self, above: Path | None, name: str, kind: str) -> ModulePath:
        key = name, kind, self.are_automatic
        if key not in (siblings := above.children if above else self._roots):
            if self._count >= _MOST_PATHS:
                above, key, siblings = None, (_OTHER, _OTHER, self.are_automatic), self._roots
            if key not in siblings:
                self._count += 1
                siblings[key] = Path(self.tracker, above, *key)
        return siblings[key].native


class Model:
    """One observation's view of its model, as that was when last surveyed."""

    def __init__(
        self,
        root: torch.nn.Module,
        is_wanted: Callable[[torch.nn.Module, list[str], int], bool],
        backward: bool,
        ops: bool,
    ) -> None:
        self.module = weakref.ref(root)
        self.name = type_name_of(root)
        self.is_wanted, self.backward, self.ops = is_wanted, backward, ops
        self.claims: dict[Observed, Claim] = {}
        self.called: weakref.WeakSet[Observed] = weakref.WeakSet()
        self.has_shrunk = False  # a module of it has died since one was last met


class Claim(NamedTuple):
    """A module's place in one model."""

    model: Model
    names: list[str]
    is_timed: bool  # not if it is filtered out, or if a compiled wrapper stands in for it
    has_forward: bool = False


def type_name_of(module: torch.nn.Module) -> str:
    inner: Any = unwrapped(module)
    scripted = isinstance(inner, torch.jit.ScriptModule)
    return str(inner.original_name if scripted else type(inner).__name__)


class Observed:
    """Any module that has been met. It is timed while one of its claims says so."""

    def __init__(
        self, module: torch.nn.Module, paths: Paths, on_end: Callable[[Any], None]
    ) -> None:
        self.key, self.serial = id(module), next(_serials)
        self.module = weakref.ref(module)
        self.type_name = type_name_of(module)
        self.claims: list[Claim] = []
        self.passing_callees: set[str] = set()  # the classes of those that were in no model
        self._timed: list[Claim] = []
        self._callers: set[int] = set()
        self._paths = paths
        self._call: ModuleCall | None = ModuleCall(paths.tracker, weakref.ref(module, on_end), self)
        self._described: CallsOfModule | None = None
        self._counts: Counts = {}
        paths.tracker.set_call(self.key, self._call)

    def set_claim(self, model: Model, claim: Claim | None) -> None:
        others = [one for one in self.claims if one.model is not model]
        self.claims = [*others, claim] if claim else others
        self._timed = [one for one in self.claims if one.is_timed]
        self.forget_callers()

    def forget_callers(self) -> None:
        """Its next call is then met, and named, afresh."""
        self._callers.clear()
        self._counts.clear()
        if self._call is not None:
            timed = self._timed
            backward = any(one.model.backward for one in timed)
            self._call.reset(bool(timed), backward, any(one.model.ops for one in timed))

    def end(self) -> None:
        self._paths.tracker.set_call(self.key, None)
        self._call = None
        self.claims = self._timed = []

    def add_caller(self, caller: "Observed | None") -> bool:
        """Whether it is a new one."""
        serial = caller.serial if caller else 0
        if serial in self._callers:
            return False
        if len(self._callers) == _MOST_CALLERS:
            self._callers.clear()
        self._callers.add(serial)
        return True

    def path_under(self, caller: "Observed | None", above: Path | None) -> ModulePath:
        for claim in self._timed:
            claim.model.called.add(self)
        name = self._name_under(caller)
        if has_session_with("auto") and (module := self.module()) is not None:
            with suppress(Exception):  # a lazy module has no sizes yet
                total = sum(one.numel() for one in torch.nn.Module.parameters(module))
                note_parameters(f"{above.full_name}/{name}" if above else name, total)
        return self._paths.find(above, name, self.type_name)

    def _name_under(self, caller: "Observed | None") -> str:
        """From the caller down where that is its ancestor, and else from the model down."""
        below = [
            name.removeprefix(prefix)
            for theirs in (caller._timed if caller else ())
            for prefix in (f"{name}." if name else "" for name in theirs.names)
            for ours in self._timed
            if ours.model is theirs.model
            for name in ours.names
            if name and name.startswith(prefix)
        ]
        if below:
            return min(below, key=lambda name: name.count("."))
        return next((claim.names[0] or claim.model.name for claim in self._timed), self.type_name)

    def run(
        self,
        guard: Any,
        ops: bool,
        module: torch.nn.Module,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        if ops:
            with timing_operators():
                return self.run(guard, False, module, function, args, kwargs)
        run = partial(self._run_in_scope, guard, module, args, kwargs)
        call = (
            partial(with_census, module, function, run)
            if is_following_tensors()
            else partial(run, function)
        )
        if is_counting_work():
            return counted_call(
                self._counts, self._paths.tracker, guard, module, args, kwargs, call
            )
        return call()

    def _run_in_scope(
        self,
        guard: Any,
        module: torch.nn.Module,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        function: Callable[..., Any],
    ) -> Any:
        if is_describing():
            inputs = self._inputs_of(module, args, kwargs)
            return described(guard, self.type_name, inputs, function, *args, **kwargs)
        with guard:
            return function(*args, **kwargs)

    @untraced
    def _inputs_of(
        self, module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Inputs:
        try:
            self._described = self._described or CallsOfModule(module)
            return self._described.inputs(module, args, kwargs)
        except Exception:  # any module comes here, however odd
            return Inputs(())
