"""Times the waits inside DistributedDataParallel, whose collectives are issued from C++."""

import functools
import weakref
from itertools import islice
from typing import Any

import torch
import torch.distributed
from torch.nn.parallel import distributed as ddp_module

from scopeline._integrations.automatic.wrapping import wrap
from scopeline._native import leave_modules
from scopeline.torch._backward import has_compiled_autograd, on_failure_of_pass
from scopeline.torch._features import require
from scopeline.torch._patches import Patches
from scopeline.torch._phases.collectives import Collective, Wait, begin_wait, enter_collective
from scopeline.torch._phases.stack import thread
from scopeline.torch._untraced import untraced, untraced_alone

_MOST_OUTPUTS = 16

# Whether a reducer has yet to sort its buckets, which it does once, after its first reduction.
_is_unsorted: weakref.WeakKeyDictionary[object, bool] = weakref.WeakKeyDictionary()


def attach(patches: Patches, library: str) -> None:
    if not torch.distributed.is_available():
        return
    require("_C.DisableTorchFunction _C._current_graph_task_id")
    require("autograd.Variable._execution_engine nn.parallel.distributed._find_tensors")
    for name, operation in (
        ("_broadcast_coalesced", "broadcast"),  # of buffers, and at first of parameters
        ("_verify_params_across_processes", "all_gather"),
    ):
        wrap(patches, functools.partial(_begin_whole, operation), name, torch.distributed)
    wrap(patches, _begin_sorting, "_rebuild_buckets", torch._C._distributed_c10d.Reducer)
    post_forward: Any = ddp_module.DistributedDataParallel._post_forward

    @functools.wraps(post_forward)
    @untraced_alone
    def _post_forward(model: Any, *args: Any, **kwargs: Any) -> Any:
        output = post_forward(model, *args, **kwargs)
        if not torch.compiler.is_compiling():
            _expect_gradients(model, output)
        return output

    patches.set(ddp_module.DistributedDataParallel, "_post_forward", _post_forward)


@untraced
def _begin_whole(operation: str, group: object = None, *_: object, **__: object) -> Wait | None:
    return begin_wait(enter_collective(group, operation))


@untraced
def _begin_sorting(reducer: object) -> Wait | None:
    if not _is_unsorted.get(reducer):
        return None
    _is_unsorted[reducer] = False
    return begin_wait(Collective("broadcast"))


@untraced
def _expect_gradients(model: Any, output: object) -> None:
    if not torch.is_grad_enabled() or not model.require_backward_grad_sync:
        return
    if (reducer := getattr(model, "reducer", None)) is None or has_compiled_autograd():
        return
    reduction = _Reduction(model.process_group, reducer)
    with torch._C.DisableTorchFunction():
        for tensor in islice(ddp_module._find_tensors(output), _MOST_OUTPUTS):
            if node := tensor.grad_fn:
                node.register_prehook(reduction.queue)


class _Reduction:
    """DDP waits in a callback that its last gradient queues. Its output's node runs before that."""

    def __init__(self, group: object, reducer: object) -> None:
        # A graph that is kept must keep neither.
        self._group, self._reducer = weakref.ref(group), weakref.ref(reducer)
        self._pass: int | None = None
        self._wait: Wait | None = None

    @untraced
    def queue(self, gradients: object) -> None:
        if (running := torch._C._current_graph_task_id()) != self._pass:
            self._pass = running
            torch.autograd.Variable._execution_engine.queue_callback(self._begin)

    @untraced
    def _begin(self) -> None:
        if "communication" in thread.kinds or (reducer := self._reducer()) is None:
            return
        _is_unsorted.setdefault(reducer, True)
        leave_modules()
        self._wait = begin_wait(enter_collective(self._group(), "all_reduce"))
        torch.autograd.Variable._execution_engine.queue_callback(self._end)
        # No callback runs after one that raises.
        on_failure_of_pass(lambda: self._end(has_returned=False))

    @untraced
    def _end(self, has_returned: bool = True) -> None:
        wait, self._wait = self._wait, None
        if wait:
            wait.close(has_returned)
