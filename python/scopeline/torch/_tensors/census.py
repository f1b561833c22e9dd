"""Labels a model's tensors, after its calls, its backward passes and its optimizers' steps."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import torch

from scopeline._native import leave_out, mark_nodes, release_saved, ticks
from scopeline.torch._features import Feature, has
from scopeline.torch._storages import unnoticed
from scopeline.torch._tensors.allocators import is_following
from scopeline.torch._tensors.labels import Kind, address_of, label, watched
from scopeline.torch._tensors.saved import nodes_under, saved_by, tensors_in
from scopeline.torch._untraced import untraced

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MOST_NODES = 200_000
_UNREADABLE_NODES = 2**64 - 1  # as in the runtime


def _next_node() -> int:
    return int(torch._C._autograd._get_sequence_nr()) if has(Feature.SAVED) else _UNREADABLE_NODES


class _Thread(threading.local):
    def __init__(self) -> None:
        self.depth = 0  # of module calls and backward passes
        self.known_nodes: set[int] = set()  # whose saved tensors have their labels


class _Census:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """A new session knows of nothing."""
        # By id: a module may define its own equality.
        self.models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.scopes: dict[int, int] = {}  # the key of each module's first
        self.has_new_scopes = False
        self.thread = _Thread()


census = _Census()


def end() -> None:
    census.forget()
    watched.clear()


def _aside(function: Callable[_P, None]) -> Callable[_P, None]:
    """Any tensor comes here, however odd. The time is the profiler's, and no scope's."""

    @functools.wraps(function)
    @untraced
    def run(*args: _P.args, **kwargs: _P.kwargs) -> None:
        if not is_following() or torch.compiler.is_compiling() or torch._C._is_tracing():
            return
        start = ticks()
        try:
            with unnoticed():
                function(*args, **kwargs)
        except Exception:
            return
        finally:
            leave_out(ticks() - start)

    return run


def with_census(
    module: torch.nn.Module, function: Callable[..., _T], run: Callable[[Callable[..., _T]], _T]
) -> _T:
    """`run` calls what it is given inside the module's scope."""
    if not is_following():
        return run(function)
    thread, key = census.thread, id(module)

    def marked(*args: Any, **kwargs: Any) -> _T:
        try:
            return function(*args, **kwargs)
        finally:
            scope = mark_nodes(_next_node())
            if key not in census.scopes and len(census.scopes) < _MOST_NODES:
                census.scopes[key], census.has_new_scopes = scope, True

    if thread.depth == 0 and key not in census.models:
        census.models[key] = module
        _before_first_call(module)
    mark_nodes(_next_node())
    thread.depth += 1
    try:
        result = run(marked)
    finally:
        thread.depth -= 1
    if thread.depth == 0:
        _after_call(module, result)
    return result


def pass_with_census(roots: list[Any], keeps_graph: bool, run: Callable[[], _T]) -> _T:
    thread, nodes = census.thread, list[int]()
    _before_pass(roots, nodes)
    thread.depth += 1
    try:
        return run()
    finally:
        thread.depth -= 1
        _after_pass([] if keeps_graph else nodes)


@_aside
def _before_first_call(model: torch.nn.Module) -> None:
    _label_model(model)


@_aside
def _after_call(model: torch.nn.Module, result: Any) -> None:
    if census.has_new_scopes:
        census.has_new_scopes = False
        _label_model(model)
    roots = (one.grad_fn for one in tensors_in(result))
    _label_saved(nodes_under(roots, census.thread.known_nodes))


@_aside
def _before_pass(roots: list[Any], numbers: list[int]) -> None:
    mark_nodes(_next_node())
    nodes, known = nodes_under(roots, set()), census.thread.known_nodes
    numbers += [number for number, _ in nodes]
    if census.thread.depth == 0:  # a checkpoint's own pass frees at once what it has recomputed
        _label_saved([one for one in nodes if one[0] not in known])


@_aside
def _after_pass(freed_nodes: list[int]) -> None:
    census.thread.known_nodes.difference_update(freed_nodes)
    if census.thread.depth == 0:
        release_saved(freed_nodes)
        for model in list(census.models.values()):
            _label_model(model)


def _label_saved(nodes: list[tuple[int, Any]]) -> None:
    known = census.thread.known_nodes
    if len(known) > _MOST_NODES:
        known.clear()
    known.update(number for number, _ in nodes)
    if nodes and has(Feature.SAVED):
        label(Kind.ACTIVATION, ((one, number) for number, node in nodes for one in saved_by(node)))


def _label_model(model: torch.nn.Module) -> None:
    held = list(_held_by(model))
    label(Kind.PARAMETER, held)
    _label_gradients([tensor for tensor, _ in held])


def _label_gradients(parameters: list[torch.Tensor]) -> None:
    trained = (one for one in parameters if one.is_leaf and one.grad is not None)
    label(Kind.GRADIENT, ((one.grad, address_of(one)) for one in trained))  # type: ignore[misc]


def _held_by(model: torch.nn.Module) -> Iterator[tuple[torch.Tensor, int]]:
    """Those of a module that is never called are the nearest one's that is."""
    pending, seen = [(model, 0)], set()
    while pending:
        module, outer = pending.pop()
        if id(module) in seen:
            continue
        seen.add(id(module))
        scope = census.scopes.get(id(module), outer)
        for tensor in *module._parameters.values(), *module._buffers.values():
            if tensor is not None:
                yield tensor, scope
        pending += [(one, scope) for one in reversed(module._modules.values()) if one is not None]


@_aside
def before_update(optimizer: Any, *_: object) -> None:
    if id(optimizer) not in census.optimizers:
        census.optimizers[id(optimizer)] = optimizer
        parameters = [one for group in optimizer.param_groups for one in group["params"]]
        label(Kind.PARAMETER, ((one, 0) for one in parameters))  # of a model that is not observed
        _label_state(optimizer)
    if not census.models:
        _label_gradients([one for group in optimizer.param_groups for one in group["params"]])


@_aside
def after_update(optimizer: Any, *_: object) -> None:
    _label_state(optimizer)


def _label_state(optimizer: Any) -> None:
    owned = (
        (tensor, owner)
        for parameter, state in optimizer.state.items()
        for owner in [address_of(parameter) if isinstance(parameter, torch.Tensor) else 0]
        for tensor in tensors_in(state)
    )
    label(Kind.OPTIMIZER, owned)
