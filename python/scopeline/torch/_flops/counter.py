"""Counts the operators of one call, and takes the time that this costs out of the open scopes."""

import functools
from typing import Any

import torch

from scopeline._model.work import FLOPS, UNCOUNTED
from scopeline._native import Tally, leave_out, ticks
from scopeline.torch._flops.operators import operator_of
from scopeline.torch._modes import Forwarding, WatchingMode
from scopeline.torch._untraced import untraced

_PLAIN = torch.Tensor.__torch_dispatch__
_COMPILED = UNCOUNTED, "torch.compile", 1


class Count:
    """The work of one call, without that of the observed modules that it calls."""

    __slots__ = "agreements", "depends_on_values", "flops", "has_varying_shapes", "reuses", "tally"

    def __init__(self) -> None:
        self.tally = Tally()
        self.flops = 0.0
        self.depends_on_values = self.has_varying_shapes = False
        # How many like calls had these FLOPs before it. None once any has differed.
        self.agreements: int | None = 0
        self.reuses = 0


class Counter(WatchingMode):
    count: Count | None = None

    @untraced
    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        start, count, kwargs = ticks(), self.count, kwargs or {}
        if count is None or _is_fake(types):
            return func(*args, **kwargs)
        if any(one.__torch_dispatch__ is not _PLAIN for one in types) and hasattr(func, "_schema"):
            return NotImplemented  # the subclass goes first, and its own operators come here
        operator = operator_of(func)
        if operator.is_made_of_others(args):
            with self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        before = ticks()
        result = func(*args, **kwargs)
        after = ticks()
        try:
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                figures = operator.figures(args, kwargs, result)
                if operator.depends_on_values(args):
                    count.depends_on_values = True
                    count.has_varying_shapes |= isinstance(result, torch.Tensor | tuple)
        except Exception:  # a formula refuses shapes that it does not know
            figures = [(UNCOUNTED, operator.name, 1)]
        if type(torch._C._current_autograd_node()).__name__ == "CompiledFunctionBackward":
            figures.append(_COMPILED)
        if figures:
            count.tally.add(figures)
            count.flops += sum(value for group, _, value in figures if group == FLOPS)
        leave_out(before - start + detour_cost() + ticks() - after)
        return result


def _is_fake(types: Any) -> bool:
    mode = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    return bool(mode) or torch._subclasses.fake_tensor.FakeTensor in types


@functools.cache
def detour_cost() -> int:
    """The least ticks that PyTorch takes to hand an operator to a mode and back."""

    def quickest() -> int:
        times = []
        for _ in range(50):
            start = ticks()
            torch.add(number, number)
            times.append(ticks() - start)
        return min(times)

    with torch.utils._python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction():
        number = torch.zeros(1, device="cpu")
        plain = quickest()
        with Forwarding():
            return max(quickest() - plain, 0)
