"""Times the waits for torch.distributed's collectives.

It patches the classes under the public functions: torch.compile knows those by identity, and a
program may have imported them by name.
"""

import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
import torch.distributed

from scopeline.torch._patches import Patches
from scopeline.torch._phases.batches import first_tensor_in
from scopeline.torch._phases.collectives import (
    Collective,
    begin_wait,
    enter_collective,
)
from scopeline.torch._phases.passes import known
from scopeline.torch._untraced import untraced, untraced_alone

# The methods of each operation, in any version.
_METHODS = {
    "all_reduce": "allreduce allreduce_coalesced",
    "all_gather": "allgather allgather_coalesced _allgather_base all_gather_single "
    "all_gather_single_coalesced allgather_into_tensor_coalesced",
    "reduce_scatter": "reduce_scatter _reduce_scatter_base reduce_scatter_single "
    "reduce_scatter_single_coalesced reduce_scatter_tensor_coalesced",
    "all_to_all": "alltoall alltoall_base all_to_all_single",
    "barrier": "barrier monitored_barrier",
    "recv": "recv recv_anysource",
} | {name: name for name in ("broadcast", "reduce", "gather", "scatter", "send")}

_Method = Callable[..., Any]
# By its Work, and by each Future that follows from that.
_issued: weakref.WeakKeyDictionary[object, Collective] = weakref.WeakKeyDictionary()


def attach(patches: Patches, library: str) -> None:
    if not torch.distributed.is_available():
        return
    group, work = torch.distributed.ProcessGroup, torch.distributed.Work
    for operation, names in _METHODS.items():
        for name in (one for one in names.split() if one in vars(group)):
            patches.set(group, name, _named(name, _issuing(name, getattr(group, name), operation)))
    patches.set(work, "wait", _named("wait", _waiting(work.wait, Collective())))
    future: Any = torch._C.Future
    patches.set(future, "wait", _named("wait", _waiting(future.wait, None)))
    for owner, name in (work, "get_future"), (future, "then"), (torch._C, "_collect_all"):
        patches.set(owner, name, _named(name, _handing_on(getattr(owner, name))))


def _named(name: str, method: _Method) -> _Method:
    """By its name, pybind11 tells a call of the base from one that a subclass overrides."""
    method.__code__ = method.__code__.replace(co_name=name)
    method.__name__ = name
    return untraced_alone(method)


def _issuing(name: str, method: _Method, operation: str) -> _Method:
    def issue(self: Any, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return method(self, *args, **kwargs)
        peer = args[1] if args[1:] and name in ("send", "recv") else None
        collective = enter_collective(self, operation, peer)
        waits = name == "monitored_barrier" or _makes_its_stream_wait(self, args, kwargs)
        wait = begin_wait(collective) if waits else None
        try:
            work = method(self, *args, **kwargs)
        finally:
            if wait:
                wait.close()
        with suppress(TypeError):  # it has none
            _issued[work] = collective
        return work

    return issue


@untraced
def _makes_its_stream_wait(group: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """NCCL runs a collective that is not asynchronous on the caller's stream, and has no Work."""
    known.look_for_gpu()
    options = kwargs.get("opts", args[-1] if args else None)
    if not known.uses_gpu or getattr(options, "asyncOp", True):
        return False
    first = first_tensor_in(args)
    return first is not None and first.is_cuda and group.name() not in ("gloo", "mpi")


def _handing_on(method: _Method) -> _Method:
    """It makes a Future from a Work, from another, or from a list of them."""

    def hand_on(self: Any, *args: Any, **kwargs: Any) -> Any:
        future = method(self, *args, **kwargs)
        if not torch.compiler.is_compiling():
            for source in self if isinstance(self, list | tuple) else [self]:
                if collective := _collective_of(source):
                    _issued[future] = collective
        return future

    return hand_on


def _waiting(method: _Method, unknown: Collective | None) -> _Method:
    def wait(self: Any, *args: Any, **kwargs: Any) -> Any:
        collective = None if torch.compiler.is_compiling() else _collective_of(self) or unknown
        if not collective or (phase := begin_wait(collective)) is None:
            return method(self, *args, **kwargs)
        try:
            return method(self, *args, **kwargs)
        finally:
            phase.close()

    return wait


@untraced
def _collective_of(source: object) -> Collective | None:
    try:
        return _issued.get(source)
    except TypeError:  # a subclass that cannot be hashed
        return None
