"""observe(): which modules of a model are timed, and for how long."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, Self

import torch

from scopeline._arguments import check_count
from scopeline._native import ENABLED
from scopeline.torch import _watch
from scopeline.torch._features import Feature, has
from scopeline.torch._modules import Model
from scopeline.torch._tree import named_modules


class Observation:
    """What observe() returns. It lasts until remove(), the end of its block, or its model's end."""

    __module__ = "scopeline.torch"

    def __init__(self, model: Model) -> None:
        self._model = model

    def remove(self) -> None:
        """Stops observing. Calling it again does nothing."""
        _watch.survey(self._model)  # for never_called()
        _watch.release(self._model)

    def never_called(self) -> list[str]:
        """The observed modules that have not run while recording, such as those of a fused layer.

        Containers that have no forward() are left out.
        """
        model = self._model
        _watch.survey(model)
        return [
            claim.names[0] or model.name
            for observed, claim in model.claims.items()
            if claim.is_timed and claim.has_forward and observed not in model.called
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def observe(
    model: torch.nn.Module,
    *,
    backward: bool = True,
    ops: bool = False,
    depth: int | None = None,
    classes: type | str | Iterable[type | str] | None = None,
    names: str | Iterable[str] | None = None,
) -> Observation:
    """Makes each call of the model's modules a scope, while something is recording.

    With `backward`, each module also gets the backward time of what it computed. With `ops`, ATen
    operators are scopes too, at some microseconds each.

    The model itself is always observed. Of its modules, `depth` keeps those at most that many calls
    below it, `classes` those of these classes or class names, and `names` those
    whose dotted name matches a pattern such as "*.attn". That goes for those added later too.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"observe() takes a torch.nn.Module, not {type(model).__name__}")
    if depth is not None:
        depth = check_count("depth", depth, 0, 1_000_000)
    kinds = _listed("classes", classes, (type, str))
    patterns = _listed("names", names, (str,))

    def is_wanted(module: torch.nn.Module, dotted: list[str], level: int) -> bool:
        return (
            (depth is None or level <= depth)
            and (kinds is None or any(_is_a(module, kind) for kind in kinds))
            and (patterns is None or any(fnmatchcase(a, b) for a in dotted for b in patterns))
        )

    if kinds is not None or patterns is not None:
        others = named_modules(model)[1:]
        if not any(is_wanted(*one) for one in others):
            examples = ", ".join(f"{one[1][0]} ({type(one[0]).__name__})" for one in others[:8])
            raise ValueError(f"no module matches these filters; the model has {examples or 'none'}")
    observed = Model(model, is_wanted, bool(backward), bool(ops) and has(Feature.OPERATORS))
    if ENABLED and has(Feature.MODELS):
        _watch.begin(observed)
    return Observation(observed)


def _listed(what: str, value: Any, kinds: tuple[type, ...]) -> list[Any] | None:
    if value is None:
        return None
    is_many = isinstance(value, Iterable) and not isinstance(value, kinds)
    items = list(value) if is_many else [value]
    for item in items:
        if not isinstance(item, kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(f"{what} takes one {wanted} or several, not {type(item).__name__}")
    return items


def _is_a(module: torch.nn.Module, kind: type | str) -> bool:
    if isinstance(kind, type):
        return isinstance(module, kind)
    return any(base.__name__ == kind for base in type(module).__mro__)
