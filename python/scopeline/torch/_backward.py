"""Stands between PyTorch and its autograd engine, to give backward time to modules."""

import functools
import sys
import threading
from collections.abc import Callable, Sized
from contextlib import AbstractContextManager
from typing import Any

import torch
import torch.utils.checkpoint

from scopeline._native import (
    BackwardHooks,
    Engine,
    EngineCall,
    EngineEntry,
    categorised_scope,
    is_counting_work,
    is_following_tensors,
)
from scopeline.torch._aten import timing_operators
from scopeline.torch._devices import Devices
from scopeline.torch._flops.counting import Counts, counted_pass
from scopeline.torch._modules import Paths
from scopeline.torch._patches import Patches
from scopeline.torch._symbols import node_hooks, node_reader
from scopeline.torch._tensors.census import pass_with_census

# Is told of a pass, and whether it has a scope. Its result is told whether the pass returned.
Announce = Callable[[bool], Callable[[bool], None] | None]

_COMPILED_AUTOGRAD = "torch._dynamo.compiled_autograd", "compiled_autograd_enabled"
# Backward._run has nothing to decide while these are false. A missing attribute counts as true.
_TORCH_FLAGS = (
    ("torch.compiler", "_is_compiling_flag"),
    ("torch.cuda", "_initialized"),
    _COMPILED_AUTOGRAD,
)

_last_words = threading.local()


def on_failure_of_pass(action: Callable[[], None]) -> None:
    """It runs as this thread's pass raises, while the scopes of that are still open."""
    _last_words.action = action


class Backward:
    def __init__(self, paths: Paths, models_with_operators: Sized, devices: Devices) -> None:
        self.announce: Announce | None = None
        self._paths, self._models_with_operators = paths, models_with_operators
        self._engine = torch.autograd.Variable._execution_engine
        self._hooks = [self._make_hooks(is_automatic) for is_automatic in (False, True)]
        self._recomputation = torch.utils.checkpoint._recomputation_hook
        self._counts: Counts = {}
        self._devices, self._whole = (
            devices,
            categorised_scope("(backward)", "backward", False, True),
        )
        self._engine_type = torch._C._ImperativeEngine

    def _make_hooks(self, is_automatic: bool) -> BackwardHooks:
        tracker = self._paths.tracker
        rest = tracker.add_path(
            None,
            categorised_scope("(backward)", "backward", is_automatic, True),
            categorised_scope("(unattributed)", "unattributed", is_automatic),
            categorised_scope("(recompute)", "recompute", is_automatic),
            None,
        )
        recomputing = torch.utils.checkpoint.CheckpointFunction._backward_cls
        threads = torch._C._is_multithreading_enabled, torch._C._set_multithreading_enabled
        engine = Engine(self._engine.run_backward, *threads, _say_last_words)
        return BackwardHooks(tracker, rest, engine, recomputing, node_reader(), node_hooks())

    def install(self, patches: Patches) -> None:
        hooks, recomputation = self._hooks[0], self._recomputation
        enter, leave = recomputation.__enter__, recomputation.__exit__

        # Pipeline schedules call the engine directly, and its type cannot be patched.
        engine = _subclass_of(self._engine_type)()
        own_flags = (self, "announce"), (self, "_models_with_operators")
        engine.run_backward = EngineEntry(hooks, [*own_flags, *_TORCH_FLAGS], self._run)

        def enter_recompute(context: Any) -> Any:
            hooks.set_recomputing(True)
            return enter(context)

        def leave_recompute(context: Any, *exception: object) -> Any:
            hooks.set_recomputing(False)
            return leave(context, *exception)

        patches.set(torch.autograd.Variable, "_execution_engine", engine)
        patches.set(recomputation, "__enter__", enter_recompute)
        patches.set(recomputation, "__exit__", leave_recompute)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return self._engine.run_backward(*args, **kwargs)
        hooks = self._hooks[self._paths.are_automatic]
        # A pass is split by layer on the calling thread, and would lose the engine's other threads.
        needs_threads = self._devices.are_several() and torch._C._is_multithreading_enabled()
        may_hook = not needs_threads and not has_compiled_autograd()
        call = hooks.prepare(args, kwargs, may_hook)
        run = self._measured(call)
        if is_whole := needs_threads and not self._paths.are_automatic:
            run = functools.partial(_within, self._whole, run)
        announce, has_returned = self.announce, False
        finish = announce(call.hooked is not None or is_whole) if announce else None
        try:
            gradients = run()
            has_returned = True
            return gradients
        finally:
            if finish:
                finish(has_returned)

    def _measured(self, call: EngineCall) -> Callable[[], Any]:
        run, hooked = call.run, call.hooked
        if hooked and self._models_with_operators:
            run = functools.partial(_within, timing_operators(), run)
        if is_following_tensors():
            run = functools.partial(pass_with_census, call.roots, call.keeps_graph, run)
        if hooked and is_counting_work():
            run = functools.partial(counted_pass, self._counts, hooked, call.inputs, run)
        return run


def _within(context: AbstractContextManager[Any], run: Callable[[], Any]) -> Any:
    with context:
        return run()


def _say_last_words() -> None:
    if action := vars(_last_words).pop("action", None):
        action()


@functools.cache
def _subclass_of(engine_type: type) -> type:
    return type(engine_type.__name__, (engine_type,), {})


def has_compiled_autograd() -> bool:
    module, flag = _COMPILED_AUTOGRAD
    return getattr(sys.modules.get(module), flag, False)
