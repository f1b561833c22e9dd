"""Stands between PyTorch and its autograd engine, to give backward time to modules."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
import torch.utils.checkpoint

from scopeline._native import STAMP_KEY, BackwardHooks, ModuleTracker, categorised_scope
from scopeline._operators.values import members_of
from scopeline.torch._aten import timing_operators
from scopeline.torch._patches import Patches, private


class Backward:
    def __init__(self, tracker: ModuleTracker, times_operators: Callable[[], bool]) -> None:
        self._times_operators = times_operators
        self._engine = private(torch.autograd, "_engine_run_backward")
        rest = tracker.add_path(
            None,
            categorised_scope("(backward)", "backward"),
            categorised_scope("(unattributed)", "unattributed"),
            categorised_scope("(recompute)", "recompute"),
            None,
        )
        self._hooks = BackwardHooks(
            tracker,
            rest,
            _carrier_of,
            private(torch.autograd.Variable, "_execution_engine").queue_callback,
            private(torch.utils.checkpoint.CheckpointFunction, "_backward_cls"),
        )
        self._recomputation = private(torch.utils.checkpoint, "_recomputation_hook")
        private(torch._C._FunctionBase, "_register_hook_dict")

    def install(self, patches: Patches) -> None:
        hooks, recomputation = self._hooks, self._recomputation
        enter, leave = recomputation.__enter__, recomputation.__exit__

        def enter_recompute(context: Any) -> Any:
            hooks.set_recomputing(True)
            return enter(context)

        def leave_recompute(context: Any, *exception: object) -> Any:
            hooks.set_recomputing(False)
            return leave(context, *exception)

        patches.set(torch.autograd, "_engine_run_backward", self._run)
        patches.set(recomputation, "__enter__", enter_recompute)
        patches.set(recomputation, "__exit__", leave_recompute)

    def _run(self, outputs: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        hooked = None
        if len(args) >= 4 and not _is_compiled():
            _, keeps_graph, creates_graph, inputs = args[:4]
            roots = [one.grad_fn if isinstance(one, torch.Tensor) else one.node for one in outputs]
            hooked = self._hooks.prepare(
                roots, bool(inputs), bool(keeps_graph), bool(creates_graph)
            )
        if hooked is None:
            return self._engine(outputs, *args, **kwargs)
        # On this thread the scopes nest under the caller's, and all of them end with the pass.
        with (
            torch.autograd.set_multithreading_enabled(False),
            timing_operators() if self._times_operators() else nullcontext(),
            hooked,
        ):
            return self._engine(outputs, *args, **kwargs)


def stamp(result: Any, mark: object, depth: int = 3) -> None:
    """Says which thread made a model's outputs, in case another runs their backward pass."""
    try:
        if not isinstance(result, torch.Tensor):
            for _, member in (members_of(result) or ()) if depth else ():
                stamp(member, mark, depth - 1)
            return
        with torch._C.DisableTorchFunction():
            if result.grad_fn is not None:
                result.grad_fn.metadata.setdefault(STAMP_KEY, mark)  # type: ignore[attr-defined]
    except Exception:
        return  # then they count as made by the thread that runs it


def _is_compiled() -> bool:
    compiled_autograd = sys.modules.get("torch._dynamo.compiled_autograd")
    return torch.compiler.is_compiling() or getattr(
        compiled_autograd, "compiled_autograd_enabled", False
    )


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
