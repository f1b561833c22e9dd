"""Decides which calls and backward passes to count, and reuses those counts for the rest."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

from scopeline._native import HookedPass, ModuleTracker, leave_out, ticks
from scopeline.torch._features import Feature, has
from scopeline.torch._flops.counter import Count, Counter, detour_cost
from scopeline.torch._flops.signatures import signature_of_call, signature_of_nodes
from scopeline.torch._tree import unwrapped
from scopeline.torch._untraced import untraced

_T = TypeVar("_T")
_MOST_SIGNATURES = 1024  # for each module
_MOST_PASSES = 256
# Code that reads a tensor's values may do other work at the next call, until this many agree.
_AGREEMENTS = 7
_REUSES = 63  # of such a count, before it is checked again

Counts = dict[Hashable, Count]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.counter = Counter()
        self.is_pushed = self.is_in_pass = False


_thread = _Thread()


def counted_call(
    known: Counts,
    tracker: ModuleTracker,
    guard: object,
    module: torch.nn.Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    run: Callable[[], _T],
) -> _T:
    if _thread.is_in_pass or torch._C._is_tracing() or not has(Feature.FLOPS):
        return run()  # what is recomputed belongs to the count of its pass
    key = _key_of_call(guard, module, args, kwargs)
    is_compiled = unwrapped(module) is not module or vars(module).get("_compiled_call_impl")
    result, count = _counted(known, _MOST_SIGNATURES, key, run, bool(is_compiled))
    tracker.sign(hash((key or ticks(), count.flops)))
    return result


def counted_pass(known: Counts, hooked: HookedPass, inputs: Any, run: Callable[[], _T]) -> _T:
    if _thread.is_in_pass or not has(Feature.FLOPS):
        return run()
    key = _key_of_pass(hooked, inputs)
    _thread.is_in_pass = True
    try:
        return _counted(known, _MOST_PASSES, key, run)[0]
    finally:
        _thread.is_in_pass = False


@untraced
def _key_of_call(
    guard: object, module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> int | None:
    try:
        if torch._C._functorch.peek_interpreter_stack():  # vmap hides its batch from every shape
            return None
        return hash((id(guard), signature_of_call(module, args, kwargs)))
    except Exception:  # any module comes here, with any arguments
        return None


@untraced
def _key_of_pass(hooked: HookedPass, inputs: Any) -> int | None:
    """The engine skips the nodes that lead to none of the `inputs`."""
    try:
        newest = torch._C._autograd._get_sequence_nr()
        wanted = [
            newest - one.grad_fn._sequence_nr()
            if one.grad_fn
            else id(one)
            if isinstance(one, torch.nn.Parameter)
            else one.shape
            for one in inputs or ()
        ]
        return hash((hooked.signature, signature_of_nodes(hooked.other_nodes), *wanted))
    except Exception:
        return None


def _counted(
    known: Counts, most: int, key: int | None, run: Callable[[], _T], is_compiled: bool = False
) -> tuple[_T, Count]:
    earlier = known.get(key)
    if earlier and _may_reuse(earlier):
        count, result = earlier, _run_into(None, run) if _thread.is_pushed else run()
    elif is_compiled:
        count, result = Count(), _run_into(None, run)
    else:
        start, count = ticks(), Count()
        detour_cost()
        leave_out(ticks() - start)
        result = _run_into(count, run)
        if earlier and earlier.agreements is not None and earlier.flops == count.flops:
            count.agreements = earlier.agreements + 1
        elif earlier:
            count.agreements = None
        if len(known) >= most:
            known.pop(next(iter(known), None), None)
        if key is not None:
            known[key] = count
    count.tally.record()
    if count.depends_on_values and (caller := _thread.counter.count):
        caller.depends_on_values = True  # the shapes that it gets back may vary
        caller.has_varying_shapes |= count.has_varying_shapes
    return result, count


def _may_reuse(count: Count) -> bool:
    if not count.depends_on_values:
        return True
    # Equal counts of a warm-up on constant input say nothing of a mask's or a router's later work.
    if count.has_varying_shapes or count.agreements is None or count.agreements < _AGREEMENTS:
        return False
    count.reuses += 1
    return count.reuses <= _REUSES


def _run_into(count: Count | None, run: Callable[[], _T]) -> _T:
    """With no count, the operators run at full speed."""
    thread = _thread
    counter, was_pushed = thread.counter, thread.is_pushed
    outer, counter.count = counter.count, count
    try:
        if count and not was_pushed:
            thread.is_pushed = True
            with counter:
                return run()
        if not count and was_pushed and counter.leave():
            thread.is_pushed = False
            try:
                return run()
            finally:
                counter.__enter__()
        return run()
    finally:
        counter.count, thread.is_pushed = outer, was_pushed
