"""Teaches torch.compile to see through scopes, and times each graph that it makes."""

from types import CodeType
from typing import Any

import torch
from torch._dynamo import output_graph, trace_rules
from torch._dynamo.guards import GuardBuilder
from torch._dynamo.variables.builder import VariableBuilder
from torch._dynamo.variables.ctx_manager import NullContextVariable

from scopeline import _native
from scopeline import torch as observer
from scopeline._recording import operators, stand_ins
from scopeline._recording.generators import timed_generator
from scopeline._recording.operators.calls import Inputs, finish
from scopeline.torch._backward import stamp_outputs
from scopeline.torch._described import CallsOfModule
from scopeline.torch._modules import Observed
from scopeline.torch._watch import meet

_GRAPH_PREFIX = "__compiled_fn"


def attach() -> None:
    _substitute_stand_ins()
    _keep_out_of_graphs()
    if _native.ENABLED:
        _time_graphs()
    _trace_guards_as_empty()


def _substitute_stand_ins() -> None:
    pairs: dict[Any, Any] = {
        _native.scope: stand_ins.no_scope,
        _native.perf_guard: stand_ins.no_scope,
        _native.here: stand_ins.no_parent,
        _native.count: stand_ins.no_count,
        _native.tag: stand_ins.no_tag,
        _native.traceable: stand_ins.no_guard,
        _native.is_describing: stand_ins.never,
        timed_generator: stand_ins.untimed,
    }
    for function, stand_in in pairs.items():
        torch.compiler.substitute_in_graph(function, skip_signature_check=True)(stand_in)


def _trace_guards_as_empty() -> None:
    """For those that were made outside the compiled code, which no stand-in has replaced."""

    def build(builder: Any, guard: object) -> Any:
        builder.install_guards(GuardBuilder.TYPE_MATCH)
        return NullContextVariable(source=builder.source)

    for traces_numpy in False, True:
        VariableBuilder._type_dispatch_impl(traces_numpy)[_native.Guard] = build


def _keep_out_of_graphs() -> None:
    """The observers' code runs between graphs, where Dynamo would try to compile it too."""
    trace_rules.add(observer.__name__)
    trace_rules.add(operators.__name__)
    eval_frame = torch._C._dynamo.eval_frame
    # These never call the model, so all that they call can be skipped with them.
    whole = eval_frame._FrameExecStrategy(*[eval_frame._FrameAction.SKIP] * 2)
    describing = Inputs.__init__, CallsOfModule.__init__, CallsOfModule.inputs, finish
    for function in *describing, Observed.path_under, meet, stamp_outputs:
        eval_frame.set_code_exec_strategy(function.__code__, whole)


def _time_graphs() -> None:
    """Compiled bytecode calls its graph through a global, so that is where the scope goes."""
    install = output_graph.OutputGraph.install_global_unsafe

    def install_timed(graph: Any, name: str, value: Any) -> None:
        if name.startswith(_GRAPH_PREFIX) and not graph.export:
            value = timed_graph(graph.root_tx, value)
        install(graph, name, value)

    output_graph.OutputGraph.install_global_unsafe = install_timed  # type: ignore[method-assign,assignment]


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
