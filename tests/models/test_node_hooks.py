"""Nodes get native hooks where that is known to be safe, and Python's elsewhere."""

import gc
import sys
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.utils.hooks import RemovableHandle

from models.nets import Native, Net
from scopeline import Profiler
from scopeline.torch import _symbols, observe
from support.checks import run_python


@pytest.fixture
def version(monkeypatch):
    def pretend(number):
        monkeypatch.setattr(torch, "__version__", number)
        _symbols.node_hooks.cache_clear()

    yield pretend
    _symbols.node_hooks.cache_clear()


def step(model):
    model(torch.ones(2, 4)).sum().backward()


@pytest.mark.parametrize(("number", "is_native"), [(torch.__version__, True), ("9.0.0", False)])
def test_each_layer_gets_its_time_with_either_kind(clock, version, number, is_native):
    version(number)
    model = nn.Sequential(*(Native(clock, 10**at) for at in range(4)))
    with observe(model), Profiler() as profiler:
        step(model)
        handles = RemovableHandle.next_id
        step(model)
        handles = RemovableHandle.next_id - handles - len(model)  # each layer makes one itself
    rows = [profiler.profile[f"(backward)/Sequential/{at}"] for at in range(4)]
    assert [(row.calls, row.total_ns) for row in rows] == [(2, 2 * 10**at) for at in range(4)]
    assert handles == (0 if is_native else len(model) + 1)


@pytest.mark.parametrize("number", [torch.__version__, "9.0.0"])
def test_the_engines_last_callbacks_are_no_layers(clock, version, number):
    version(number)
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    engine = torch.autograd.Variable._execution_engine
    model[0].weight.register_hook(lambda _: engine.queue_callback(lambda: clock.advance(50)))
    with observe(model), Profiler() as profiler:
        step(model)
        step(model)
    assert profiler.profile["(backward)/Sequential"].total_ns == 0
    assert profiler.profile["(backward)/(unattributed)"].total_ns == 100


def test_a_usual_step_runs_no_python_of_ours():
    model, called = Net(), []
    with observe(model), Profiler() as profiler:
        step(model)
        sys.setprofile(lambda frame, *_: called.append(frame.f_globals["__name__"]))
        step(model)
        sys.setprofile(None)
    assert "torch.autograd" in called
    assert [name for name in called if name.startswith("scopeline")] == []
    assert profiler.profile["(backward)/Net/h.1/fc"].calls == 2


def test_the_programs_hooks_share_a_node_with_ours():
    """Added before a pass, during one, and once nothing is observed."""

    def gradients(model):
        x = torch.ones(2, 4, requires_grad=True)
        middle = model[0](x)
        y = model[1](middle)

        def doubled(given):
            return (2 * given[0],)

        y.grad_fn.register_prehook(doubled)
        y.register_hook(lambda _: middle.grad_fn.register_prehook(doubled) and None)
        for _ in range(2):
            yield torch.autograd.grad(y.sum(), x, retain_graph=True)[0].tolist()
        middle.grad_fn.register_prehook(doubled)
        gc.collect()  # it looks through each node's hooks
        yield torch.autograd.grad(y.sum(), x)[0].tolist()

    model = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])
    with observe(model), Profiler() as profiler:
        list(gradients(model))
        passes = gradients(model)
        observed = [next(passes), next(passes)]
    assert [*observed, *passes] == list(gradients(model))
    assert profiler.profile["(backward)/0"].calls == 5


@pytest.mark.filterwarnings("ignore:The .grad attribute")  # compiled autograd's own
def test_compiled_autograd_takes_a_graph_that_has_our_hooks():
    from torch._dynamo import compiled_autograd

    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    with observe(model), Profiler():
        step(model)
        loss = model(torch.ones(2, 4)).sum()
        model.zero_grad()
        loss.backward(retain_graph=True)
    once = model[0].weight.grad.clone()
    with compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    torch.testing.assert_close(model[0].weight.grad, 2 * once)


def test_a_kept_graph_does_not_grow_with_its_passes():
    result = run_python("""
        import torch
        from scopeline import Profiler
        from scopeline.torch import observe
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        model = torch.nn.Sequential(*(torch.nn.Tanh() for _ in range(200)))
        with observe(model), Profiler(events=0) as profiler:
            loss = model(torch.ones(1, requires_grad=True)).sum()
            for done in range(2500):
                loss.backward(retain_graph=True)
                if done == 500:
                    before = resident()
            print(resident() - before)
        print(profiler.profile["(backward)/Sequential/199"].calls)
    """)
    growth, calls = map(int, result.stdout.split())
    assert calls == 2500
    assert growth < 3e6  # a hook for each pass would take 10 MB


def test_a_layer_gets_the_rest_of_its_time_after_a_pass_inside_it(clock):
    class Solving(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, inner):
            (ctx.inner,) = inner  # in a list, so that it is no input
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            ctx.inner.backward()
            clock.advance(500)
            return gradient, None

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = Native(clock, 7)

        def forward(self, x):
            return Solving.apply(x, [self.cell(x.detach()).sum()])

    model = Outer()
    with observe(model), Profiler() as profiler:
        model(torch.ones(2, 4, requires_grad=True)).sum().backward()
    outer, cell = (profiler.profile[f"(backward)/{path}"] for path in ("Outer", "Outer/cell"))
    assert [(row.calls, row.total_ns) for row in (outer, cell)] == [(1, 507), (1, 7)]


def test_the_engine_says_what_is_wrong_with_its_arguments():
    model = Net()
    with observe(model), Profiler() as profiler:
        loss, engine = model(torch.ones(2, 4)).sum(), torch.autograd.Variable._execution_engine
        with pytest.raises(TypeError):
            engine.run_backward((loss,))
        outputs = (SimpleNamespace(grad_fn=3),)
        with pytest.raises(RuntimeError, match="element 0 of tensors"):
            engine.run_backward(outputs, (None,), False, False, (), True, True)
    assert [row.path for row in profiler.profile.rows() if "backward" in row.path] == []
