"""Graphs of many module calls: they are freed without a crash, and attributed in flat memory."""

import ctypes

import pytest
import torch
from torch import nn

from models.nets import Spend
from scopeline import Profiler
from scopeline.torch import observe
from support.checks import calls, in_thread, run_python

PAST_RECENT = 65_000  # calls in a row; a thread remembers 60,000 whatever becomes of their graphs


def leaf():
    return torch.ones(1, 1, requires_grad=True)


class Negate(nn.Module):
    def forward(self, x):
        return -x


class Loop(nn.Module):
    def __init__(self, first=None):
        super().__init__()
        self.first, self.cell = first or Negate(), Negate()

    def forward(self, x, steps):
        x = self.first(x)
        for _ in range(steps):
            x = self.cell(x)
        return x


def run_and_drop(count):
    module, x = Negate(), leaf()
    with observe(module):
        for _ in range(count):
            module(x)


def test_a_long_graph_is_freed_however_it_ends():
    """A chain of 3,000 that was freed by recursion would overflow this thread's stack."""
    result = run_python("""
        import contextlib, threading, torch
        from scopeline import Profiler
        from scopeline.torch import observe

        class Negate(torch.nn.Module):
            def forward(self, x):
                return -x

        def chain(steps):
            y = x
            for _ in range(steps):
                y = cell(y)
            return y

        def end_in_every_way():
            with observe(cell), Profiler() as profiler:
                chain(100_000).backward()
                print(profiler.profile["(backward)/Negate"].calls, profiler.profile.warnings)
                chain(3000)
                kept = chain(3000)
                for _ in range(2):
                    kept.backward(retain_graph=True)
                torch.autograd.grad(chain(3000), x, create_graph=True)[0].detach()
                x.register_hook(lambda _: 1 / 0)
                with contextlib.suppress(ZeroDivisionError):
                    chain(3000).backward()
            del kept
            print("freed")

        cell, x = Negate(), torch.ones(1, requires_grad=True)
        threading.stack_size(256 * 1024)
        threading.Thread(target=end_in_every_way).start()
    """)
    assert result.stdout == "100000 ()\nfreed\n"


def test_one_long_call_is_attributed_from_its_first_step(clock):
    model = Loop(Spend(clock, backward=70))
    with observe(model), Profiler() as profiler:
        y = model(leaf(), PAST_RECENT)
        run_and_drop(PAST_RECENT)
        y.backward()
    profile = profiler.profile
    assert profile["(backward)/Loop/cell"].calls == PAST_RECENT
    assert profile["(backward)/Loop/first"].total_ns == 70
    assert profile["(backward)/Loop"].calls == 1
    assert profile.warnings == ()


def test_graphs_wait_for_their_backward_pass_and_what_is_forgotten_is_counted():
    class Viewing(nn.Module):
        def forward(self, x):
            return (-x).view(1)

    class Policy(nn.Module):
        def forward(self, x):
            return torch.distributions.Normal(-x, 1)

    class Hiding(nn.Module):
        def forward(self, x):
            self.hidden = x.neg().sin()

    models = viewing, policy, hiding, twice = Viewing(), Policy(), Hiding(), nn.Tanh()
    with observe(nn.ModuleList(models)), Profiler() as profiler:
        hiding(leaf())
        run_and_drop(2)
        x = leaf()
        outputs = viewing(x).relu_(), policy(x).mean, hiding.hidden
        (gradient,) = torch.autograd.grad(twice(x), x, create_graph=True)
        run_and_drop(PAST_RECENT)
        profiler.reset()
        for output in *outputs, gradient:
            output.backward()
    profile = profiler.profile
    assert [calls(profile).get(f"(backward)/{at}") for at in range(4)] == [1, 1, None, 2]
    assert profile.dropped == {"backward_nodes": 2}
    assert "2 autograd nodes went to (unattributed)" in profile.report()


def test_the_forward_calls_of_many_threads():
    model, outputs = Negate(), []
    with observe(model), Profiler() as profiler:
        for _ in range(70):
            in_thread(lambda: outputs.append(model(leaf())))
        for output in outputs:
            output.backward()
    assert profiler.profile["(backward)/Negate"].calls == 70


class MallocTotals(ctypes.Structure):
    _fields_ = (("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t * 3))


@pytest.mark.parametrize("inside_a_module", [False, True])
def test_memory_is_flat_if_backward_never_comes(inside_a_module):
    totals = ctypes.CFUNCTYPE(MallocTotals)(("mallinfo2", ctypes.CDLL(None)))

    class Job(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(*(Negate() for _ in range(20)))

        def forward(self, x):
            used = []
            for count in PAST_RECENT + 20_000, PAST_RECENT:
                for _ in range(count // 20):
                    self.net(x)
                used.append(totals().in_use[0])
            return used[1] - used[0]

    job = Job()
    with observe(job), Profiler(events=0):
        growth = job(leaf()) if inside_a_module else job.forward(leaf())
    assert growth < 300_000  # to remember them all would take 1.5 MB
