import dataclasses
import threading

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from models.nets import Net, Spend, Spending, kernels, view_rows
from scopeline import Profiler, scope
from scopeline.torch import observe
from support.checks import calls, figures, in_thread


def leaf():
    return torch.ones(2, 4, requires_grad=True)


def three(clock):
    return nn.Sequential(*(Spend(clock, at, 100 * at) for at in (1, 2, 3)))


def backward_of(profile, *fields):
    found = figures(profile, *fields).items()
    return {path.partition("(backward)/")[2]: one for path, one in found if "(backward)/" in path}


THREE = {
    "(unattributed)": 0,
    "Sequential": 600,
    **{f"Sequential/{at}": 100 * (at + 1) for at in range(3)},
}


def totals(profile):
    return {path: one[0] for path, one in backward_of(profile, "total_ns").items()}


def test_each_module_gets_what_its_forward_made_and_the_loss_gets_the_rest(clock):
    model = three(clock)
    with observe(model), Profiler() as profiler, scope("step"):
        Spending.apply(model(leaf()), clock, 0, 7).sum().backward()
    assert totals(profiler.profile) == THREE | {"(unattributed)": 7}
    assert figures(profiler.profile)["step/(backward)"] == (1, 607)
    assert profiler.profile["step/(backward)/Sequential"].calls == 1


def test_outputs_of_any_kind_and_an_input_shared_with_another_branch(clock):
    @dataclasses.dataclass
    class Output:
        value: torch.Tensor

    class Wrapping(Spend):
        def forward(self, x):
            return Output({"y": super().forward(x).relu_()[:1]})

    class Branches(nn.Module):
        def __init__(self):
            super().__init__()
            self.left, self.right = Wrapping(clock, 0, 20), Spend(clock, 0, 300)

        def forward(self, x):
            return self.left(x).value["y"] + Spending.apply(x, clock, 0, 1) + self.right(x)

    model = Branches()
    with observe(model), Profiler() as profiler:
        model(leaf()).sum().backward()
    found = backward_of(profiler.profile, "total_ns", "self_ns")
    assert (found["Branches"], found["Branches/left"]) == ((321, 1), (20, 20))


def test_steps_of_a_loop_are_separate_calls(clock):
    cell, x = Spend(clock, 0, 10), leaf()
    with observe(cell), Profiler() as profiler:
        for _ in range(5):
            x = cell(x)
        x.sum().backward()
    assert backward_of(profiler.profile, "calls", "max_ns")["Spend"] == (5, 10)


def test_grad_with_inputs_runs_only_part_of_a_module(clock):
    class Two(nn.Module):
        def forward(self, x, y):
            return Spending.apply(x, clock, 0, 10), Spending.apply(y, clock, 0, 200)

    model, x, y = Two(), leaf(), leaf()
    with observe(model), Profiler() as profiler:
        torch.autograd.grad(sum(model(x, y)).sum(), x)
    assert totals(profiler.profile) == {"(unattributed)": 0, "Two": 10}


def test_a_direct_call_of_the_engine(clock):
    model, x = three(clock), leaf()
    with observe(model), Profiler() as profiler:
        y, engine = model(x), torch.autograd.Variable._execution_engine
        gradient, y.data = torch.ones_like(y), torch.empty(1)  # as Megatron frees an output
        with pytest.raises(RuntimeError, match="tensors argument is expected to be a tuple"):
            engine.run_backward([y], (gradient,), False, False)
        engine.run_backward(
            tensors=(y,),
            grad_tensors=(gradient,),
            keep_graph=False,
            create_graph=False,
            inputs=(),
            allow_unreachable=True,
            accumulate_grad=True,
        )
    assert backward_of(profiler.profile)["Sequential/2"] == (1, 300)
    assert profiler.profile["(backward)/Sequential"].total_ns == 600
    assert x.grad.tolist() == [[8] * 4] * 2


def test_a_kept_graph_gains_no_hooks_and_is_attributed_each_time(clock):
    model = three(clock)
    with observe(model), Profiler() as profiler:
        y = model(leaf())
        for _ in range(3):
            y.sum().backward(retain_graph=True)
        y.sum().backward()
    assert totals(profiler.profile) == {path: 4 * time for path, time in THREE.items()}
    assert profiler.profile["(backward)/Sequential/2"].calls == 4


class Negate(nn.Module):
    """It saves nothing, so its graph outlasts any pass."""

    def forward(self, x):
        return -x


def test_a_graph_that_is_used_again_counts_each_call_once():
    model = nn.Sequential(Negate(), Negate(), Negate())
    with observe(model), Profiler() as profiler:
        shared = model(leaf())
        for keeps in False, False, True, False:
            shared.sum().backward(retain_graph=keeps)
        model(shared).sum().backward()
    found = backward_of(profiler.profile, "calls")
    assert [found[f"Sequential/{at}"] for at in range(3)] == [(6,)] * 3


@pytest.mark.parametrize("keeps", [False, True])
def test_passes_at_once_over_one_graph_count_each_call_once(keeps):
    model, both_are_hooked = nn.Sequential(Negate(), Negate(), Negate()), threading.Barrier(2)

    def wait(_):
        both_are_hooked.wait(30)

    def backward():
        loss = shared.sum()
        loss.register_hook(wait)
        loss.backward(retain_graph=keeps)

    with observe(model), Profiler() as profiler:
        shared = model(leaf())
        other = threading.Thread(target=backward)
        other.start()
        backward()
        other.join()
    assert [profiler.profile[f"(backward)/Sequential/{at}"].calls for at in range(3)] == [2] * 3


def test_a_second_derivative_goes_to_the_same_module():
    model, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh()), leaf()
    with observe(model), Profiler() as profiler:
        (gradient,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        with scope("penalty"):
            gradient.norm().backward()
    assert profiler.profile["penalty/(backward)/Sequential/1"].calls == 2


@pytest.mark.parametrize("busy", [False, True])
def test_forward_on_one_thread_and_backward_on_another(clock, busy):
    model, other, outputs = three(clock), Net(), []
    with observe(model), observe(other), Profiler() as profiler:
        in_thread(lambda: outputs.append(model(leaf())))

        def backward():
            if busy:
                other(leaf())  # new threads number their nodes alike
            Spending.apply(outputs[0], clock, 0, 7).sum().backward()

        in_thread(backward)
    assert totals(profiler.profile) == THREE | {"(unattributed)": 7}


def test_backward_for_a_part_of_a_model_only(clock):
    model = three(clock)
    with observe(model, backward=False), observe(model[0]), Profiler() as profiler:
        model(leaf()).sum().backward()
    assert totals(profiler.profile) == {
        "(unattributed)": 500,
        "Sequential": 100,
        "Sequential/0": 100,
    }


def test_a_shared_module_is_recomputed_under_each_of_its_callers(clock):
    class Caller(nn.Sequential):
        def forward(self, x):
            return checkpoint(self[0], x, use_reentrant=True)

    shared = Spend(clock, 1, 50)
    model = nn.Sequential(Caller(shared), Caller(shared))
    with observe(model), Profiler() as profiler:
        model(leaf()).sum().backward()
    found = totals(profiler.profile)
    assert (found["Sequential/0/0"], found["Sequential/1/0"]) == (50, 50)


@pytest.mark.parametrize("reentrant", [False, True])
def test_recompute_has_its_own_row(clock, reentrant):
    class Checkpointed(nn.Module):
        def __init__(self):
            super().__init__()
            self.h = nn.ModuleList([three(clock), three(clock)])

        def forward(self, x):
            for block in self.h:

                def segment(x, block=block):
                    clock.advance(10_000)
                    return block(x)

                x = checkpoint(segment, x, use_reentrant=reentrant)
            return x

    model = Checkpointed()
    with observe(model), Profiler() as profiler:
        model(leaf()).sum().backward()
    found = backward_of(profiler.profile)
    assert found["Checkpointed"] == (1, 1200)
    assert found["Checkpointed/h.0"] == found["Checkpointed/h.1"] == (1, 600)
    assert found["Checkpointed/h.1/2"] == (1, 300)
    assert found["(recompute)"] == (2, 20_012)
    assert found["(recompute)/Checkpointed/h.0/1"] == (1, 2)
    assert not profiler.profile.dropped

    rows = {(row["kind"], row["name"]): row for row in view_rows(profiler.profile, "layers")}
    block = rows["layer", "Checkpointed/h.*"]
    assert [block[key]["total_ns"] for key in ("forward", "backward", "recompute")] == [
        12,
        1200,
        12,
    ]
    assert rows["layer", "Checkpointed"]["recompute"] == {"calls": 0, "total_ns": 12, "self_ns": 0}
    assert rows["rest", "(recompute)"]["recompute"]["total_ns"] == 20_012


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_around_the_whole_model(clock, reentrant):
    model = three(clock)
    with observe(model), Profiler() as profiler:
        checkpoint(model, leaf(), use_reentrant=reentrant).sum().backward()
    found = figures(profiler.profile)
    assert found["Sequential"] == found["(backward)/(recompute)"] == (1, 6)
    assert found["(backward)/Sequential"] == (1, 600)


def test_the_engines_last_callbacks_are_no_modules(clock):
    model, x = three(clock), leaf()
    queue = torch.autograd.Variable._execution_engine.queue_callback
    x.register_hook(lambda _: queue(lambda: clock.advance(9)))
    with observe(model), Profiler() as profiler:
        model(x).sum().backward()
    assert totals(profiler.profile) == THREE | {"(unattributed)": 9}


def test_a_backward_pass_inside_a_forward_one(clock):
    class Forces(nn.Module):
        def __init__(self):
            super().__init__()
            self.energy, self.after = Spend(clock, 1, 50), Spend(clock, 2)

        def forward(self, x):
            return self.after(torch.autograd.grad(self.energy(x).sum(), x)[0])

    model = Forces()
    with observe(model), Profiler() as profiler:
        model(leaf())
    found = figures(profiler.profile)
    assert found["Forces/(backward)/Forces/energy"] == (1, 50)
    assert (found["Forces/after"], found["Forces"]) == ((1, 2), (1, 53))


def test_an_exception_in_backward_leaves_nothing_open():
    model = Net()
    model.h[1].fc.weight.register_hook(lambda _: 1 / 0)
    with observe(model), Profiler() as profiler:
        with pytest.raises(ZeroDivisionError):
            model(leaf()).sum().backward()
        assert not any(row.open for row in profiler.snapshot().rows())
    assert torch.autograd.is_multithreading_enabled()
    assert not profiler.profile.dropped


def test_no_rows_without_backward_or_for_a_graph_that_no_module_made():
    model, other = Net(), Net()
    with observe(model, backward=False, depth=0), observe(other), Profiler() as profiler:
        model(leaf()).sum().backward()
        leaf().sum().backward()
    assert calls(profiler.profile) == {"Net": 1}


def test_the_same_gradients_from_the_same_kernels():
    model, x = Net(), torch.randn(3, 4)

    def step():
        model.zero_grad()
        names = kernels(lambda: model(x).square().sum().backward())
        return names, [weight.grad.tolist() for weight in model.parameters()]

    plain = step()
    with observe(model), Profiler(shapes=True, memory=True) as profiler:
        step()
        assert step() == plain
    assert profiler.profile["(backward)/Net/h.0/fc"].calls == 2


def test_the_layers_view_folds_blocks_and_adds_up_classes(clock):
    model = nn.Sequential(three(clock), three(clock), nn.Tanh())
    with observe(model), Profiler() as profiler:
        Spending.apply(model(leaf()), clock, 0, 788).sum().backward()
    lines = [line.rstrip(" #").split() for line in profiler.profile.report("layers").splitlines()]
    assert [" ".join(line) for line in lines[:11]] == [
        "layer count calls forward backward share",
        "Sequential 1 1 12ns 1.20us 60.6%",
        "Sequential/* (Sequential) 2 2 12ns 1.20us 60.6%",
        "Sequential/*/* (Spend) 6 6 12ns 1.20us 60.6%",
        "Sequential/2 (Tanh) 1 1 0ns 0ns 0.0%",
        "(unattributed) - 2 - 788ns 39.4%",
        "",
        "class count calls forward backward share",
        "Spend 6 6 12ns 1.20us 60.6%",
        "Sequential 3 3 0ns 0ns 0.0%",
        "Tanh 1 1 0ns 0ns 0.0%",
    ]
