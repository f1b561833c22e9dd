from collections import OrderedDict

import pytest

from scopeline import Profiler, scope
from support.browser import Visitor, chosen_browser
from support.clock import ManualClock

MS = 1_000_000


# Playwright keeps an event loop running on this thread, which no other folder's tests may meet.
@pytest.fixture(scope="module")
def browser():
    with chosen_browser() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    visitor = Visitor(browser)
    yield visitor.open
    for context in browser.contexts:
        context.close()
    assert visitor.faults == []


@pytest.fixture
def show(visit, tmp_path):
    def save_and_visit(profile, **settings):
        profile.save(tmp_path / "report.html")
        return visit(tmp_path / "report.html", **settings)

    return save_and_visit


@pytest.fixture(scope="session")
def profile():
    """200 ms: 10 outside scopes, 20 of loading, and ten steps, of which the seventh is slow."""
    with ManualClock() as clock, Profiler() as profiler:
        clock.call("load", 20 * MS)
        for step in range(10):
            with scope("step"):
                with scope("attention"):
                    clock.call("gemm", 2 * MS)
                    clock.call("softmax", 3 * MS)
                with scope("ffn"):
                    clock.call("gemm", (48 if step == 6 else 8) * MS)
        clock.advance(10 * MS)
    return profiler.profile


@pytest.fixture(scope="session")
def gpt():
    """Two passes, with shapes, through three blocks whose layers are named as GPT-2's are."""
    torch = pytest.importorskip("torch")
    from models.nets import Spend
    from scopeline.torch import observe

    def module(class_name, **parts):
        return type(class_name, (torch.nn.Sequential,), {})(OrderedDict(parts))

    class Conv1D(Spend):
        pass

    class Resize(torch.nn.Module):
        def forward(self, x):
            return x.repeat(1, 2) if x.shape[1] == 4 else x[:, :4]

    def block(clock, extra):
        attn = module("Attention", c_proj=Conv1D(clock, 100 + extra, 200))
        mlp = module("MLP", up=Resize(), c_proj=Conv1D(clock, 300, 898 + extra), down=Resize())
        return module("Block", attn=attn, mlp=mlp)

    class GPT(torch.nn.Module):
        def __init__(self, clock):
            super().__init__()
            self.h = torch.nn.ModuleList(block(clock, at) for at in range(3))

        def forward(self, x):
            for one in self.h:
                x = one(x)
            return x

    with ManualClock() as clock, Profiler(shapes=True) as profiler, observe(model := GPT(clock)):
        for _ in range(2):
            model(torch.ones(2, 4, requires_grad=True)).sum().backward()
    return profiler.profile
