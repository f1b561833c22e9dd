"""Stands between PyTorch and its autograd engine, to give backward time to modules."""

import functools
import sys
import threading
from collections.abc import Callable, Sized
from typing import Any

import torch
import torch.utils.checkpoint
from torch.overrides import has_torch_function_unary

from scopeline._native import (
    BackwardHooks,
    HookedPass,
    Stamp,
    categorised_scope,
    is_counting_work,
    is_following_tensors,
)
from scopeline._recording.operators.values import members_of
from scopeline.torch._aten import timing_operators
from scopeline.torch._devices import Devices
from scopeline.torch._flops.counting import Counts, counted_pass
from scopeline.torch._modules import Paths
from scopeline.torch._patches import Patches
from scopeline.torch._symbols import node_reader
from scopeline.torch._tensors.census import pass_with_census

# Is told of a pass, and whether it has a scope. Its result is told whether the pass returned.
Announce = Callable[[bool], Callable[[bool], None] | None]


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
        queue = self._engine.queue_callback
        return BackwardHooks(tracker, rest, _carrier_of, queue, recomputing, node_reader())

    def install(self, patches: Patches) -> None:
        hooks, recomputation = self._hooks[0], self._recomputation
        enter, leave = recomputation.__enter__, recomputation.__exit__

        # Pipeline schedules call the engine directly, and its type cannot be patched.
        engine = _subclass_of(self._engine_type)()
        engine.run_backward = self._run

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
        try:
            roots, inputs, keeps_graph, creates_graph = _read_arguments(*args, **kwargs)
        except Exception:  # the engine says what is wrong
            roots, inputs, keeps_graph, creates_graph = [], (), True, False
        hooked = None
        # A pass is split by layer on the calling thread, and would lose the engine's other threads.
        needs_threads = torch._C._is_multithreading_enabled() and self._devices.are_several()
        if roots and not needs_threads and not has_compiled_autograd():
            hooks = self._hooks[self._paths.are_automatic]
            hooked = hooks.prepare(roots, bool(inputs), keeps_graph, creates_graph)
        run = functools.partial(self._run_pass, hooked, creates_graph, args, kwargs)
        if is_following_tensors():
            run = functools.partial(pass_with_census, roots, keeps_graph, run)
        if hooked and is_counting_work():
            run = functools.partial(counted_pass, self._counts, hooked, inputs, run)
        if is_whole := needs_threads and not self._paths.are_automatic:
            run = functools.partial(self._run_as_a_whole, run)
        announce, has_returned = self.announce, False
        finish = announce(hooked is not None or is_whole) if announce else None
        try:
            gradients = run()
            has_returned = True
            return gradients
        finally:
            if finish:
                finish(has_returned)

    def _run_as_a_whole(self, run: Callable[[], Any]) -> Any:
        with self._whole:
            return run()

    def _run_pass(
        self,
        hooked: HookedPass | None,
        creates_graph: bool,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        if hooked is None:
            return self._run_engine(args, kwargs)
        # On this thread the scopes nest under the caller's, and all of them end with the pass.
        used_threads = torch._C._is_multithreading_enabled()
        torch._C._set_multithreading_enabled(False)
        try:
            if self._models_with_operators:
                with timing_operators(), hooked:
                    gradients = self._run_engine(args, kwargs)
            else:
                with hooked:
                    gradients = self._run_engine(args, kwargs)
        finally:
            torch._C._set_multithreading_enabled(used_threads)
        if creates_graph and (stamp := hooked.stamp()):
            stamp_outputs(gradients, stamp)
        return gradients

    def _run_engine(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._engine.run_backward(*args, **kwargs)
        except BaseException:
            if action := vars(_last_words).pop("action", None):
                action()
            raise


def _read_arguments(
    tensors: tuple[Any, ...],
    grad_tensors: object,
    keep_graph: object,
    create_graph: object,
    inputs: object = (),
    *_: object,
    **__: object,
) -> tuple[list[Any], Any, bool, bool]:
    outputs = tuple.__iter__(tensors)  # anything else might be used up
    roots = [one.grad_fn if isinstance(one, torch.Tensor) else one.node for one in outputs]
    return roots, inputs if type(inputs) is tuple else (), bool(keep_graph), bool(create_graph)


def stamp_outputs(result: Any, stamp: Stamp) -> None:
    """Ties a call's notes to the graph of its outputs."""
    try:
        if type(result) is torch.Tensor and not has_torch_function_unary(result):
            _stamp_tensor(result, stamp)  # the usual case, without the cost of the block
            return
        with torch._C.DisableTorchFunction():
            if not _stamp_within(result, stamp, 3):
                _stamp_within(vars(result), stamp, 2)  # such as a distribution
    except Exception:
        return  # then they count as made by the thread that runs backward, while they are recent


def _stamp_within(value: Any, stamp: Stamp, depth: int) -> bool:
    """Whether it is a tensor or a container."""
    if isinstance(value, torch.Tensor):
        _stamp_tensor(value, stamp)
        return True
    members = members_of(value) if depth else None
    for _, member in members or ():
        _stamp_within(member, stamp, depth - 1)
    return members is not None


def _stamp_tensor(tensor: torch.Tensor, stamp: Stamp) -> None:
    if (node := tensor.grad_fn) is not None:
        stamp.put_on(node)
        if (base := tensor._base) is not None:  # an operation in place drops a view's own node
            _stamp_tensor(base, stamp)


@functools.cache
def _subclass_of(engine_type: type) -> type:
    return type(engine_type.__name__, (engine_type,), {})


def has_compiled_autograd() -> bool:
    compiled_autograd = sys.modules.get("torch._dynamo.compiled_autograd")
    return getattr(compiled_autograd, "compiled_autograd_enabled", False)


def _carrier_of(hook: Callable[..., None]) -> torch.Tensor:
    # Not through any mode, where it would count as the program's operator or come back fake.
    with (
        torch._C._DisableTorchDispatch(),
        torch._C.DisableTorchFunction(),
        torch.inference_mode(False),
    ):
        carrier = torch.empty(0, device="cpu")
        carrier._backward_hooks = {0: hook}
    return carrier
