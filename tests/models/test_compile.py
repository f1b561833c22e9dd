import contextlib

import pytest
import torch
from torch import nn
from torch._dynamo.testing import CompileCounter

from models.nets import Net
from scopeline import Profiler, operator, perf_guard, scope
from scopeline.torch import observe
from support.checks import calls, run_python

pytestmark = pytest.mark.filterwarnings("ignore:::torch")


@pytest.fixture
def counter():
    torch._dynamo.reset()
    return CompileCounter()


def toggled(function, *, around=contextlib.nullcontext):
    """Calls it with recording off, on and off again. Returns the profile."""
    x = torch.ones(2, 4)
    first = function(x)
    with around(), Profiler(shapes=True) as profiler, scope("info"):
        assert torch.equal(function(x), first)
    assert torch.equal(function(x), first)
    return profiler.profile


@scope("decorated", device="cuda")
def decorated(x, scale=2):
    return x * scale


@operator
def described(x):
    return x.sin()


@scope
def pieces(x):
    yield from (x, x + 1)


@scope
@contextlib.contextmanager
def managed():
    yield 3


if torch.__version__ < "2.7":  # which compiles no @contextmanager, with or without a scope
    managed = contextlib.nullcontext


def guarded(x):
    with perf_guard("outer"), scope(f"inner{1}", device="cpu"), managed() as three:
        return sum(pieces(described(decorated(x)))) * (three or 1)


def test_guards_and_decorators_make_one_graph_that_is_timed_as_a_whole(counter):
    profile = toggled(torch.compile(guarded, backend=counter, fullgraph=True))
    assert counter.frame_count == 1
    assert calls(profile) == {"info": 1, "info/(compiled guarded)": 1}
    assert "inside torch.compile's graphs were not timed" in profile.report()


def test_many_decorated_functions_each_compile(counter):
    for at in range(12):
        function = scope(f"f{at}")(eval(f"lambda x: x + {at}"))
        assert torch.compile(function, backend=counter, fullgraph=True)(torch.zeros(1)) == at
    assert counter.frame_count == 12


def test_a_graph_break_inside_a_scope_still_compiles_both_sides(counter):
    def broken(x):
        with scope("block"):
            x = x + 1
            torch._dynamo.graph_break()
            return x * 2

    profile = toggled(torch.compile(broken, backend=counter))
    assert counter.frame_count == 2
    assert sum(calls(profile).values()) == 3


@pytest.mark.parametrize("ops", [False, True])
def test_observing_a_compiled_model_compiles_nothing_again(counter, ops):
    model = Net()
    compiled = torch.compile(model, backend=counter, fullgraph=True)
    for observed in model, compiled:
        profile = toggled(compiled, around=lambda: observe(observed, ops=ops))  # noqa: B023
        assert [path for path in profile if "aten::" not in path] == [
            "info",
            "info/Net",
            "info/Net/(compiled Net.forward)",
        ]
    assert counter.frame_count in ((1, 2) if ops and torch.__version__ < "2.10" else (1,))


@pytest.mark.parametrize("hooked", [False, True])
def test_compiling_an_observed_model(counter, hooked):
    model = nn.Sequential(Net())
    if hooked:
        model[0].head.register_forward_hook(lambda _, __, output: output + 1)
    with observe(model):
        profile = toggled(torch.compile(model, backend=counter, fullgraph=True))
    assert counter.frame_count == 1
    assert list(profile) == ["info", "info/(compiled Sequential)"]


def test_blocks_compiled_in_place_are_timed_forward_and_backward():
    torch._dynamo.reset()
    model = Net()
    model.h[0].compile(backend="aot_eager", fullgraph=True)
    with observe(model) as observation:
        model.h[1].compile(backend="aot_eager", fullgraph=True)
        with Profiler() as profiler:
            model(torch.ones(4)).sum().backward()
    for block in "h.0", "h.1":
        assert profiler.profile[f"Net/{block}/(compiled Block.forward)"].calls == 1
        assert profiler.profile[f"(backward)/Net/{block}"].calls == 1
        assert f"{block}.fc" in observation.never_called()
    assert model.h[1]._compiled_call_impl is not None


def test_a_compiled_training_step_with_graph_breaks(counter):
    model = Net()

    def step(x):
        loss = model(x).sum()
        loss.backward()
        return loss.detach()

    profile = toggled(torch.compile(step, backend=counter), around=lambda: observe(model))
    assert counter.frame_count == 2
    assert len(profile.rows(match="(compiled")) == 2


def test_the_compilers_own_graph_is_no_layer_but_a_traced_model_is(counter):
    model = nn.Sequential(nn.Linear(4, 4))
    compiled, traced = torch.compile(model, backend="aot_eager"), torch.fx.symbolic_trace(Net())
    with Profiler(auto=True) as profiler:
        for _ in range(2):
            compiled(torch.ones(2, 4)).sum().backward()
            traced(torch.ones(2, 4))
    paths = list(profiler.profile)
    assert "Sequential/(compiled Sequential)" in paths
    assert not [path for path in paths if "GraphModule" in path]
    assert profiler.profile["Net"].calls == 2
    assert "FLOP" not in profiler.profile.report("layers")


def test_export():
    model = Net()
    model.forward = scope("forward")(model.forward)
    with observe(model), Profiler(shapes=True):
        exported = torch.export.export(model, (torch.ones(2, 4),))
    assert torch.equal(exported.module()(torch.ones(2, 4)), model(torch.ones(2, 4)))


@pytest.mark.parametrize("first", ["scopeline", "torch._dynamo"])
def test_either_order_of_imports(first):
    source = f"""
        import sys, {first}, scopeline, torch
        assert ("torch._dynamo" in sys.modules) == ({first!r} != "scopeline")

        @torch.compile(backend="eager", fullgraph=True)
        def double(x):
            with scopeline.scope("a"):
                return x * 2

        assert double(torch.ones(1)) == 2
        finders = [one for one in sys.meta_path if "torch" in getattr(one, "_name", "torch")]
        for importer in *finders, torch._dynamo.__spec__.loader, torch._dynamo.__loader__:
            assert not type(importer).__module__.startswith("scopeline"), importer
    """
    run_python(source, env={"SCOPELINE": "0"} if first != "scopeline" else {})
