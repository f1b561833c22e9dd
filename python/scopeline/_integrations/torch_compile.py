"""Teaches torch.compile to see through scopes, and times each graph that it makes."""

from contextlib import nullcontext
from types import CodeType
from typing import Any

import torch

from scopeline import _native
from scopeline._integrations.import_watch import when_imported
from scopeline._recording import stand_ins

_GRAPH_PREFIX = "__compiled_fn"


def attach() -> None:
    """Each part imports what it needs, so that it can fail alone."""
    when_imported("torch._dynamo", _substitute_stand_ins, "a scope breaks its graph")
    when_imported("torch._dynamo", _trace_guards_as_empty, "a stored guard breaks its graph")
    if _native.ENABLED:
        when_imported("torch._dynamo", _keep_out_of_graphs, "it may compile more often")
        when_imported("torch._dynamo", _guard_under_our_modes, "ops=True may stop it compiling")
        when_imported("torch._dynamo", _time_graphs, "its graphs are not timed")


def _substitute_stand_ins() -> None:
    pairs: dict[Any, Any] = {
        _native.scope: stand_ins.no_scope,
        _native.perf_guard: stand_ins.no_scope,
        _native.here: stand_ins.no_parent,
        _native.count: stand_ins.no_count,
        _native.tag: stand_ins.no_tag,
    }
    if _native.ENABLED:  # or else nothing is wrapped
        from scopeline._recording.generators import timed_generator

        pairs[_native.traceable] = stand_ins.no_guard
        pairs[_native.is_describing] = stand_ins.never
        pairs[timed_generator] = stand_ins.untimed
    for function, stand_in in pairs.items():
        _substitute(function, stand_in)


def _substitute(function: Any, stand_in: Any) -> None:
    if hasattr(torch.compiler, "substitute_in_graph"):
        torch.compiler.substitute_in_graph(function, skip_signature_check=True)(stand_in)
        return
    from torch._dynamo.guards import GuardBuilder
    from torch._dynamo.variables.builder import VariableBuilder
    from torch._dynamo.variables.functions import UserFunctionVariable

    def build(builder: Any, value: object) -> Any:
        builder.install_guards(GuardBuilder.ID_MATCH)
        return UserFunctionVariable(stand_in)

    VariableBuilder._id_dispatch()[id(function)] = build  # before 2.5


def _trace_guards_as_empty() -> None:
    """For those that were made outside the compiled code, which no stand-in has replaced."""
    from torch._dynamo.guards import GuardBuilder
    from torch._dynamo.variables.builder import VariableBuilder
    from torch._dynamo.variables.ctx_manager import NullContextVariable

    def build(builder: Any, guard: object) -> Any:
        builder.install_guards(GuardBuilder.TYPE_MATCH)
        return NullContextVariable(source=builder.source)

    by_numpy = getattr(VariableBuilder, "_type_dispatch_impl", None)
    for traces_numpy in False, True:
        builders = by_numpy(traces_numpy) if by_numpy else VariableBuilder._type_dispatch()
        builders[_native.Guard] = build


def _keep_out_of_graphs() -> None:
    """The observers' code runs between graphs, where Dynamo would try to compile it too."""
    from torch._dynamo import trace_rules

    from scopeline._recording.operators.calls import finish, read_inputs
    from scopeline.torch._modules import Observed
    from scopeline.torch._stamps import stamp_outputs
    from scopeline.torch._untraced import skip_frames
    from scopeline.torch._watch import meet

    # These never call the model, so all that they call can be skipped with them.
    for function in read_inputs, finish, Observed.path_under, meet, stamp_outputs:
        skip_frames(function, "SKIP")
    trace_rules.add("scopeline.torch")
    trace_rules.add("scopeline._recording.operators")


def _guard_under_our_modes() -> None:
    """An older PyTorch makes a graph's guards with no mode, and they then fail under one."""
    if hasattr(torch._C._dynamo.guards, "set_is_in_mode_without_ignore_compile_internals"):
        return
    from torch._dynamo.guards import CheckFunctionManager

    from scopeline.torch._modes import Forwarding, is_watched

    make = CheckFunctionManager.__init__

    def make_under_a_mode(*args: Any, **kwargs: Any) -> None:
        with Forwarding() if is_watched() else nullcontext():
            make(*args, **kwargs)

    CheckFunctionManager.__init__ = make_under_a_mode  # type: ignore[method-assign]


def _time_graphs() -> None:
    """Compiled bytecode calls its graph through a global, so that is where the scope goes."""
    from torch._dynamo.output_graph import OutputGraph

    install = OutputGraph.install_global_unsafe

    def install_timed(graph: Any, name: str, value: Any) -> None:
        if name.startswith(_GRAPH_PREFIX) and not graph.export:
            value = timed_graph(graph.root_tx, value)
        install(graph, name, value)

    OutputGraph.install_global_unsafe = install_timed  # type: ignore[method-assign,assignment]


def timed_graph(frame: Any, graph: Any) -> Any:
    label = f"(compiled {name_of_frame(frame.f_code, frame.f_locals)})"
    return _native.timed(_native.categorised_scope(label, "torch.compile"), graph)


def name_of_frame(code: CodeType, variables: dict[str, Any]) -> str:
    # torch's own modules and functions are compiled inside a wrapper.
    if code.co_qualname.startswith("wrap_inline.") and "fn" in variables:
        wrapped = variables["fn"]
        return str(getattr(wrapped, "__name__", type(wrapped).__name__))
    is_resumed = code.co_name.startswith("torch_dynamo_")  # after a graph break
    name: str = code.co_name if is_resumed else code.co_qualname
    return name.removeprefix("torch_dynamo_").rpartition("<locals>.")[2]
