"""Times compilation. Dynamo's own callbacks name no function, and its reset() drops them."""

import weakref
from types import CodeType
from typing import Any

import torch
from torch._dynamo import convert_frame

from scopeline._integrations import torch_compile
from scopeline._integrations.automatic.wrapping import wrap
from scopeline.torch._patches import Patches
from scopeline.torch._phases.passes import end_inference
from scopeline.torch._phases.stack import Phase, guard_of, thread
from scopeline.torch._phases.steps import Level, steps
from scopeline.torch._phases.updates import begin_update, end_update
from scopeline.torch._untraced import untraced, untraced_alone


def attach(patches: Patches, library: str) -> None:
    wrap(patches, _begin_frame, "_compile", convert_frame)
    _follow_graphs(patches)


def _follow_graphs(patches: Patches) -> None:
    """Calls of models, and optimizers' hooks, are traced away. Only their graphs show them."""
    timed_graph = torch_compile.timed_graph

    def followed_graph(frame: Any, graph: Any) -> Any:
        timed, owner = timed_graph(frame, graph), frame.f_locals.get("self")
        if frame.f_code.co_name == "step" and isinstance(owner, torch.optim.Optimizer):
            return _as_update(timed, weakref.ref(owner))
        return _as_inference(timed, frame.f_code)

    patches.set(torch_compile, "timed_graph", followed_graph)


def _as_update(graph: Any, optimizer: weakref.ref[torch.optim.Optimizer]) -> Any:
    @untraced_alone
    def update(*args: Any, **kwargs: Any) -> Any:
        begin_update((), {})
        stepped = None
        try:
            result, stepped = graph(*args, **kwargs), optimizer()
            return result
        finally:
            end_update(stepped)

    return update


def _as_inference(graph: Any, code: CodeType) -> Any:
    @untraced_alone
    def infer(*args: Any, **kwargs: Any) -> Any:
        result = graph(*args, **kwargs)
        if steps.level <= Level.GRAPH and not thread.kinds:
            end_inference(Level.GRAPH, code)
        return result

    return infer


@untraced
def _begin_frame(*args: Any, **_: object) -> Phase | None:
    is_known = len(args) > 2 and isinstance(args[0], CodeType)
    return begin_compiling(
        torch_compile.name_of_frame(args[0], args[2]) if is_known else "function"
    )


@untraced
def begin_compiling(name: str) -> Phase | None:
    steps.has_compiled = True
    if "compile" in thread.kinds:
        return None
    return Phase("compile", guard_of("compile", f"compile {name}"))
