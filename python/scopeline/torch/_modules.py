"""An observed module: its names, and its calls whenever the native path is not enough."""

import inspect
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch

from scopeline._native import ModuleCall, ModulePath, is_describing
from scopeline._operators.calls import described
from scopeline._operators.values import text_of
from scopeline.torch._aten import timing_operators
from scopeline.torch._paths import Path, Paths

# A module, its dotted names, and how many calls below the model it is.
Found = tuple[torch.nn.Module, list[str], int]


class Claim(NamedTuple):
    """One observation's interest in a module."""

    model: object  # the same for all of that observation's claims
    model_name: str
    names: list[str]
    backward: bool
    ops: bool


def named_modules(model: torch.nn.Module) -> list[Found]:
    """Each once, the model first. A compiled wrapper stands in for the module that it holds."""
    found: dict[int, Found] = {}
    pending: list[tuple[torch.nn.Module, str, int, frozenset[int]]] = [(model, "", 0, frozenset())]
    while pending:
        module, name, level, above = pending.pop()
        found.setdefault(id(module), (module, [], level))[1].append(name)
        inner, above = unwrapped(module), above | {id(module)}
        below = level + (_has_forward(inner) or not name)
        pending += [
            (child, f"{name}.{key}" if name else key, below, above)
            for key, child in reversed(inner._modules.items())
            if child is not None and id(child) not in above
        ]
    return list(found.values())


def unwrapped(module: torch.nn.Module) -> torch.nn.Module:
    inner = module._modules.get("_orig_mod") if type(module).__name__ == "OptimizedModule" else None
    return module if inner is None else inner


def _has_forward(module: torch.nn.Module) -> bool:
    return inspect.getattr_static(module, "forward") is not torch.nn.Module.forward


class Observed:
    def __init__(
        self, module: torch.nn.Module, paths: Paths, on_end: Callable[[Any], None]
    ) -> None:
        inner = unwrapped(module)
        self.key = id(module)
        scripted = isinstance(inner, torch.jit.ScriptModule)
        self.type_name: str = inner.original_name if scripted else type(inner).__name__  # type: ignore[assignment]
        self.has_forward = _has_forward(inner)
        self.claims: list[Claim] = []
        self._paths = paths
        self._call: ModuleCall | None = ModuleCall(paths.tracker, weakref.ref(module, on_end), self)
        self.was_called = False
        self._spelling: tuple[list[str], list[str]] | None = None
        paths.tracker.set_call(self.key, self._call)

    def update(self) -> None:
        """After a change to its claims. With none left, it is observed no more."""
        if self._call is None:
            return
        self._call.backward = any(claim.backward for claim in self.claims)
        self._call.ops = any(claim.ops for claim in self.claims)
        if not self.claims:
            self._paths.tracker.set_call(self.key, None)
            self._call = None

    def path_under(self, caller: "Observed | None", above: Path | None) -> ModulePath:
        self.was_called = True
        return self._paths.find(above, self._name_under(caller), self.type_name)

    def _name_under(self, caller: "Observed | None") -> str:
        """From the caller down where that is its ancestor, and else from the model down."""
        below = [
            name.removeprefix(prefix)
            for theirs in (caller.claims if caller else ())
            for prefix in (f"{name}." if name else "" for name in theirs.names)
            for ours in self.claims
            if ours.model is theirs.model
            for name in ours.names
            if name and name.startswith(prefix)
        ]
        if below:
            return min(below, key=lambda name: name.count("."))
        return next((claim.names[0] or claim.model_name for claim in self.claims), self.type_name)

    def run(
        self,
        guard: Any,
        ops: bool,
        module: torch.nn.Module,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        with timing_operators() if ops else nullcontext():
            if is_describing():
                values = self._values(unwrapped(module), args, kwargs)
                return described(guard, self.type_name, values, function, *args, **kwargs)
            with guard:
                return function(*args, **kwargs)

    def _values(
        self, module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Iterator[tuple[str, Any]]:
        attributes = vars(module)
        if self._spelling is None:
            public = (key for key in attributes if not key.startswith("_"))
            settings = [key for key in public if text_of(attributes[key]) is not None]
            self._spelling = _positional_names(module), settings
        parameters, settings = self._spelling
        for at, value in enumerate(args):
            if value is not None:
                yield (
                    parameters[at] if at < len(parameters) else f"args[{at - len(parameters)}]",
                    value,
                )
        for name, value in kwargs.items():
            if value is not None:
                yield name, value
        for name in settings:
            yield name, attributes.get(name)


def _positional_names(module: torch.nn.Module) -> list[str]:
    try:
        parameters = inspect.signature(module.forward).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
