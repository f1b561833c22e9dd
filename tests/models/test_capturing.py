"""Code that PyTorch can script, trace, export or save without scopes, it can with them."""

import copy
import functools
import io
import pickle

import pytest
import torch
from torch import nn

import scopeline
from scopeline import Profiler, count, operator, perf_guard, scope
from scopeline import scope as region
from support.checks import calls, run_python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:::torch")

X = torch.tensor([-1.0, 2.0])
SHARED_GUARD = scope("shared")
on_cpu = functools.partial(scope, device="cpu")
negate = scope(torch.neg)


class Blocks(nn.Module):
    def forward(self, x):
        with perf_guard("outer", device="cpu") as _, scopeline.scope(name=f"in{1}"):
            y = x + 1
            with region("alias") as nothing, torch.no_grad(), on_cpu("partial"):
                z = y * 2
                if nothing is None:
                    z = z + 1
        with scope("returning"):
            return z


class HeldGuards(nn.Module):
    def __init__(self):
        super().__init__()
        self.guard = scope("held")

    def forward(self, x):
        with self.guard, SHARED_GUARD:
            return x * 2 + 3


@operator(name="shift")
def add_three(x, amount: int = 3):
    with scope("inside"):
        return x + amount


class Decorated(nn.Module):
    @scope
    def forward(self, x):
        return add_three(self.double(x))

    @perf_guard("double", device="cpu")
    @operator
    def double(self, x):
        return x * 2


class Callables(nn.Module):
    def __init__(self):
        super().__init__()
        self.negate = scope("held")(torch.neg)
        self.double = scope(self.double)

    def forward(self, x):
        return self.double(self.negate(negate(x))) + 3

    def double(self, x):
        return x * 2


class Counting(nn.Module):
    def forward(self, x):
        with scope("counting"):
            count("calls")
            scopeline.count("rows", x.size(0))
        return x * 2 + 3


def saved(model):
    torch.save(model, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


WAYS = {
    "script": torch.jit.script,
    "trace": lambda model: torch.jit.trace(model, X),
    "fx": torch.fx.symbolic_trace,
    "export": lambda model: torch.export.export(model, (X,)).module(),
    "strict export": lambda model: torch.export.export(model, (X,), strict=True).module(),
    "compile": lambda model: torch.compile(model, backend="eager", fullgraph=True),
    "save": saved,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", [Blocks, HeldGuards, Decorated, Callables, Counting])
def test_the_same_result(kind, way):
    with Profiler(shapes=True):
        assert WAYS[way](kind())(X).tolist() == [1, 7]


def test_a_tensor_is_no_amount():
    with pytest.raises(TypeError, match="not Tensor"):
        count("tokens", X.sum())


def test_a_graph_break_inside_a_guard_that_was_made_outside():
    def broken(x, guard):
        with SHARED_GUARD:
            x = x + 1
            torch._dynamo.graph_break()
            with guard:
                return x * 2

    with Profiler() as profiler:
        assert torch.compile(broken, backend="eager")(X, scope("given")).tolist() == [0, 6]
    assert len(profiler.profile.rows(match="(compiled")) == 2
    assert not profiler.profile.dropped


def test_scripting_keeps_other_blocks_and_sees_the_closure():
    mark = scope

    def triple(x):
        return x * 3

    @scope
    def detached(x):
        with mark("a"), torch.no_grad():
            return triple(x)

    result = torch.jit.script(detached)(X.clone().requires_grad_())
    assert (result.tolist(), result.requires_grad) == ([-3, 6], False)


def test_scripting_keeps_a_block_that_is_only_named_like_ours():
    scope = torch.no_grad

    def detached(x):
        with scope():
            return x * 3

    assert not torch.jit.script(detached)(X.clone().requires_grad_()).requires_grad


@pytest.mark.parametrize("decorator", [scope, operator, lambda f: scope(perf_guard(f))])
def test_fx_makes_the_same_code_of_a_forward_that_takes_anything(decorator):
    class Plain(nn.Module):
        def forward(self, x, *more, gain=2, **rest):
            return x * gain + more[0] + rest["bias"]

    class Timed(nn.Module):
        forward = decorator(Plain.forward)

    assert torch.fx.symbolic_trace(Timed()).code == torch.fx.symbolic_trace(Plain()).code


def test_a_copy_of_a_model_with_a_decorated_bound_method_runs_its_own_weights():
    model = nn.Linear(2, 1, bias=False)
    model.forward = scope("mine")(model.forward)
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    with Profiler() as profiler:
        for one in copies:
            nn.init.ones_(one.weight)
            assert one(X).item() == 1
    assert calls(profiler.profile) == {"mine": 1}


def test_scripting_with_profiling_off_and_torch_imported_last(tmp_path):
    (tmp_path / "model.py").write_text(
        "import scopeline, torch\n"
        "@torch.jit.script\n"
        "def double(x):\n"
        "    with scopeline.scope('a'):\n"
        "        return x + x\n"
    )
    source = "import model, torch; assert model.double(torch.ones(1)) == 2"
    result = run_python(source, env={"PYTHONPATH": str(tmp_path), "SCOPELINE": "0"})
    assert "scopeline: warning" not in result.stderr
