"""Tells training from evaluation at each outermost model call, and follows backward passes."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch

from scopeline._native import categorised_scope, time_phases_on_gpu
from scopeline.torch._phases.batches import input_of
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._phases.steps import Level, steps
from scopeline.torch._untraced import untraced

EVALUATION = guard_of("evaluation")
_BACKWARD = categorised_scope("(backward)", "backward", True, True)
_MOST_TRAINED = 200_000

Finish = Callable[[bool], None]


class _Known:
    """What has been learnt of the program's models."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.roles: weakref.WeakKeyDictionary[object, _Role] = weakref.WeakKeyDictionary()
        # By id: a weak reference would keep a parameter from being swapped.
        self.trained: set[int] = set()
        self.uses_gpu = False
        time_phases_on_gpu(False)

    def add_trained(self, parameters: Iterable[torch.Tensor]) -> None:
        if len(self.trained) > _MOST_TRAINED:
            self.trained.clear()
        self.trained.update(id(one) for one in parameters if one.requires_grad)

    def look_for_gpu(self) -> None:
        if not self.uses_gpu and torch.cuda.is_initialized() and not torch.version.hip:
            self.uses_gpu = True
            time_phases_on_gpu(True)


known = _Known()


class _Role:
    def __init__(self, model: torch.nn.Module) -> None:
        self.has_parameters = next(model.parameters(), None) is not None
        self.has_had_gradients = False
        self._is_trained, self._trained_then = False, 0
        self._last_without_gradients: int | None = None
        self._is_routine = False

    def is_evaluated(self, model: torch.nn.Module) -> bool:
        """For a call with gradients off."""
        if not self.has_parameters:
            return thread.is_evaluating  # a loss or a metric
        if (last := self._last_without_gradients) != steps.count:
            self._is_routine = last is not None and steps.follows(last)
            self._last_without_gradients = steps.count
        # In training mode at every step, it is part of training, as a GAN's generator is.
        if not steps.is_training or (self._is_routine and model.training):
            return False
        if not self._is_trained and self._trained_then != len(known.trained):
            self._trained_then = len(known.trained)
            self._is_trained = not known.trained.isdisjoint(map(id, model.parameters()))
        return self._is_trained


@untraced
def begin_call(
    key: object, model: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> Finish | None:
    known.look_for_gpu()
    if thread.kinds or torch.compiler.is_compiling() or torch._C._get_tracing_state():
        return None
    try:
        is_evaluated, has_parameters = _note_call(key, model, args, kwargs)
    except Exception:  # any module comes here, with any arguments
        is_evaluated = has_parameters = False
    if is_evaluated:
        return Phase("evaluation", EVALUATION).close
    phase = Phase("forward")
    if not has_parameters or steps.level > Level.MODEL:
        return phase.close

    def finish(has_returned: bool) -> None:
        phase.close()
        if has_returned:
            end_inference(Level.MODEL, key)

    return finish


def _note_call(
    key: object, model: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any] | None
) -> tuple[bool, bool]:
    if (role := known.roles.get(key)) is None:
        role = known.roles[key] = _Role(model)
    has_gradients = torch.is_grad_enabled()
    if has_gradients and not role.has_had_gradients:
        role.has_had_gradients = True
        known.add_trained(model.parameters())
    is_evaluated = not has_gradients and role.is_evaluated(model)
    if role.has_parameters:
        note_use(is_evaluated)
        tally = thread.tally
        is_counted = has_gradients or not steps.is_training
        if is_counted and tally.wants_input_of(id(key)):
            tally.add_input(id(key), input_of(model, args, kwargs))
    return is_evaluated, role.has_parameters


def note_use(is_evaluation: bool) -> None:
    """Of the batch that was fetched last."""
    thread.is_evaluating, tally = is_evaluation, thread.tally
    if tally.last_feed:
        tally.last_feed.is_for_evaluation, tally.last_feed = is_evaluation, None


@untraced
def end_inference(level: int, key: object) -> None:
    if steps.reach(level) and steps.closer.closes(key):
        steps.end()


@untraced
def begin_evaluation(*_: object, **__: object) -> Phase | None:
    """For a trainer's own evaluation, which before any training is plain inference."""
    if thread.kinds or not steps.is_training:
        return None
    note_use(True)
    return Phase("evaluation", EVALUATION)


@untraced
def begin_backward(has_scope: bool) -> Finish | None:
    known.look_for_gpu()
    kinds = thread.kinds
    if "backward" in kinds:
        return None
    phase = Phase("backward", None if has_scope else _BACKWARD)
    return phase.close if len(kinds) > 1 else _Backward(phase).finish


class _Backward:
    def __init__(self, phase: Phase) -> None:
        self._phase = phase

    @untraced
    def finish(self, has_returned: bool) -> None:
        self._phase.close()
        note_use(False)
        thread.tally.end_pass()
        if has_returned and steps.reach(Level.BACKWARD):
            steps.end()
