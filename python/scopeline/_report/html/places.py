"""Which paths of the tree a layer, a class or a phase stands for."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from scopeline._model.layers import MeasuredLayer
from scopeline._model.records import Shape
from scopeline._model.scope_tree import Scope, scopes_by_path
from scopeline._native import ProfileData


class _Step(NamedTuple):
    """One name of a module's path."""

    name: str
    type: str  # empty for a scope that is no module


class Places:
    def __init__(self, data: ProfileData) -> None:
        self._data = data

    @cached_property
    def _scopes(self) -> dict[int, Scope]:
        """Forward passes first, since they have the shapes, and then the largest."""
        data = self._data
        scopes = scopes_by_path(data.entries(), data.names(), data.parents())
        del scopes[-1]
        return dict(sorted(scopes.items(), key=lambda item: _importance(item[1]), reverse=True))

    @cached_property
    def _modules(self) -> dict[int, Scope]:
        if not self._data.module_names():
            return {}
        return {path: scope for path, scope in self._scopes.items() if _is_module(scope)}

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for path, text in enumerate(self._data.paths()):
            found[text].append(path)
        return found

    def of_path(self, text: str) -> list[int]:
        return self._by_text.get(text, [])

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for path, scope in self._scopes.items():
            found[scope.name].append(path)
        return found

    @cached_property
    def _is_imported(self) -> bool:
        return not self._data.processes()

    def is_by_name(self, shape: Shape) -> bool:
        """Another tool's trace has shapes for an operator's name, wherever it was called."""
        return self._is_imported and shape.path == shape.type

    def of_operator(self, shape: Shape) -> list[int]:
        return (self._by_name if self.is_by_name(shape) else self._by_text).get(shape.path, [])

    def of_phase(self, phase: str) -> list[int]:
        scopes = self._scopes.items()
        return [path for path, one in scopes if one.begins_phase and one.phase == phase]

    def of_module(self, dotted_name: str) -> list[int]:
        modules = self._modules.items()
        return [path for path, one in modules if ".".join(_callers(one)) == dotted_name]

    def classes_of(self, paths: Collection[int]) -> Iterator[tuple[int, str]]:
        return ((path, scope.type) for path, scope in self._modules.items() if path in paths)

    def of_layers(self, rows: Iterable[MeasuredLayer]) -> dict[tuple[str, str], list[int]]:
        """By kind and name. A module goes to the row that names it most exactly."""
        candidates = defaultdict(list)
        for row in sorted(rows, key=lambda row: (-row.name.count("/"), row.name.count("*"))):
            parts = row.name.split("/")
            last = "" if row.kind == "class" else _starred(parts[-1], row.class_)
            candidates[row.class_, last].append((row, parts))
        found = defaultdict(list)
        for path, scope in self._modules.items():
            steps = _steps(scope)
            for last, whole in ("", False), (_starred(steps[-1].name, scope.type), True):
                fitting = (
                    row
                    for row, parts in candidates[scope.type, last]
                    if (_names_layer(parts, steps) if whole else _are_among(parts[:-1], steps))
                )
                if best := next(fitting, None):
                    found[best.kind, best.name].append(path)
        return found

    def forward_twins(self, paths: Collection[int], told: Collection[int]) -> dict[int, list[int]]:
        """For each backward pass among `paths`, its module's nearest forward passes in `told`."""
        forward = defaultdict(list)
        for path, scope in self._modules.items():
            if scope.role == "module" and path in told:
                forward[_callers(scope)].append(path)
        twins = {}
        for path, scope in self._modules.items():
            if scope.role == "backward" and path in paths and (same := forward[_callers(scope)]):
                nearness = {one: _shared_depth(scope, self._modules[one]) for one in same}
                twins[path] = [one for one in same if nearness[one] == max(nearness.values())]
        return twins


def _importance(scope: Scope) -> tuple[bool, float]:
    return scope.phase != "backward", scope.whole_time


def _is_module(scope: Scope) -> bool:
    return scope.role in ("module", "backward") and bool(scope.type)


def _steps(scope: Scope) -> list[_Step]:
    """A recomputed module's name spells its callers, so the modules around it are none."""
    steps: list[_Step] = []
    for link in scope.ancestry():
        if link.role == "recompute":
            steps = [step for step in steps if not step.type]
        steps += [_Step(name, link.type * _is_module(link)) for name in link.name.split("/")]
    return steps


def _callers(scope: Scope) -> tuple[str, ...]:
    return tuple(step.name for step in _steps(scope) if step.type)


def _shared_depth(left: Scope, right: Scope) -> int:
    pairs = zip(left.ancestry(), right.ancestry(), strict=False)
    return len([*takewhile(lambda pair: pair[0] is pair[1], pairs)])


def _starred(name: str, type: str | None) -> str:
    return re.sub(r"\d+", "*", name.removesuffix(f" ({type})"))


def _is_named(step: _Step, part: str) -> bool:
    pattern = re.escape(part.removesuffix(f" ({step.type})")).replace(r"\*", r"(\d+|\*)")
    return bool(re.fullmatch(pattern, step.name))


def _names_layer(parts: list[str], steps: list[_Step]) -> bool:
    """A layer's name has every module of the path, and those scopes that tell it from others."""
    left = list(parts)
    for step in reversed(steps):
        if left and _is_named(step, left[-1]):
            left.pop()
        elif step.type:
            return False
    return not left


def _are_among(scopes: list[str], steps: list[_Step]) -> bool:
    return set(scopes) <= {step.name for step in steps}
