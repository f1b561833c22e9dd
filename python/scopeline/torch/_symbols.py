"""The C++ functions of PyTorch's that we call by address. Without one, Python does its work."""

import ctypes
import functools
from typing import Any

import torch

from scopeline._native import NodeHooks, NodeReader

# torch::autograd::functionToPyObject, with the size of its smart pointer and where a node's
# number lies.
_NODE_WRAPPERS = {
    "_ZN5torch8autograd18functionToPyObjectERKSt10shared_ptrINS0_4NodeEE": (16, 24),
    "_ZN5torch8autograd18functionToPyObjectERKN3c1013intrusive_ptrINS0_4NodeENS1_6detail"
    "34intrusive_target_default_null_typeIS3_EEEE": (8, 16),
}
_ENGINE_METHODS = (
    "_ZN5torch8autograd6Engine18get_default_engineEv",
    "_ZN5torch8autograd6Engine14queue_callbackESt8functionIFvvEE",
)
# No check shows how the engine calls a hook, so native ones are only for versions that were tried.
_VERSIONS_FOR_NATIVE_HOOKS = {f"2.{minor}" for minor in (6, 7, 8, 9, 10, 12, 13, 14)}


def node_counter() -> int:
    """at::sequence_number::peek. Its Python binding costs as much as ten scopes."""
    return _address_of(_symbol("_ZN2at15sequence_number4peekEv") or _counter_in_python())


@functools.cache
def node_reader() -> NodeReader:
    for name, layout in _NODE_WRAPPERS.items():
        if wrapper := _symbol(name):
            return NodeReader(_address_of(wrapper), *layout)
    return NodeReader(0, 0, 0)


@functools.cache
def node_hooks() -> NodeHooks:
    methods = [_symbol(name) for name in _ENGINE_METHODS]
    is_tried = ".".join(torch.__version__.split(".")[:2]) in _VERSIONS_FOR_NATIVE_HOOKS
    getter, queue = map(_address_of, methods) if is_tried and all(methods) else (0, 0)
    return NodeHooks(getter, queue, torch._C._ImperativeEngine().queue_callback)


@functools.cache
def _symbol(name: str) -> Any:
    return getattr(ctypes.CDLL(torch._C.__file__), name, None)


@functools.cache
def _counter_in_python() -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_uint64)(torch._C._autograd._get_sequence_nr)


def _address_of(function: Any) -> int:
    return ctypes.c_size_t.from_buffer(function).value
