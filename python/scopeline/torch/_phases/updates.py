"""Follows optimizers' steps."""

from typing import Any

import torch

from scopeline.torch._phases.passes import known
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._phases.steps import Level, steps
from scopeline.torch._untraced import untraced

_OPTIMIZER = guard_of("optimizer", on_gpu=True)

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@untraced
def begin_upkeep(*_: object, **__: object) -> Phase | None:
    """For clearing gradients."""
    return None if "optimizer" in thread.kinds else Phase("optimizer", _OPTIMIZER)


class _Update:
    def __init__(self) -> None:
        self.phase = begin_upkeep()  # None inside another optimizer's step


class _Closure:
    """Forward and backward may run in it, and they are not the optimizer's time."""

    def __init__(self, closure: Any, update: _Update) -> None:
        self._scopeline = closure, update

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_scopeline")[0], name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        closure, update = self._scopeline
        if (phase := update.phase) is None:  # it was kept beyond the step
            return closure(*args, **kwargs)
        update.phase = None
        phase.close()
        try:
            return closure(*args, **kwargs)
        finally:
            update.phase = begin_upkeep()


@untraced
def begin_update(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments | None:
    """Returns the step's arguments, if they have to change."""
    thread.updates.append(update := _Update())
    if update.phase is None or (len(args) == 1 and not kwargs):
        return None
    if _is_closure(kwargs.get("closure")):
        return args, kwargs | {"closure": _Closure(kwargs["closure"], update)}
    if len(args) > 1 and _is_closure(args[1]):
        return (args[0], _Closure(args[1], update), *args[2:]), kwargs
    return None


def _is_closure(value: object) -> bool:
    return callable(value) and not isinstance(value, torch.nn.Module | type)


@untraced
def end_update(optimizer: torch.optim.Optimizer | None) -> None:
    """`optimizer` is None if its step has raised."""
    if not thread.updates:
        return
    update = thread.updates.pop()
    phase, update.phase = update.phase, None
    if phase is None:
        return
    phase.close()
    if optimizer is None or not {"data", "batch", "evaluation"}.isdisjoint(thread.kinds):
        return
    steps.reach(Level.OPTIMIZER)
    if not steps.closer.knows(optimizer):
        for group in getattr(optimizer, "param_groups", ()):
            known.add_trained(group["params"])
    if steps.closer.closes(optimizer):
        steps.end()
    else:
        thread.tally.end_update(id(optimizer))
