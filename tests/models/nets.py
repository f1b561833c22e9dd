import json
import warnings

import torch
from torch import nn

from scopeline._report.render.as_json import as_json
from scopeline._report.views import VIEWS
from scopeline._report.views.request import Request


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.act = nn.Linear(4, 4), nn.ReLU(inplace=True)

    def forward(self, x):
        y = self.act(self.fc(x)) * 2
        y += x
        return y


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.h, self.head = nn.ModuleList([Block(), Block()]), nn.Linear(4, 2)

    def forward(self, x):
        for block in self.h:
            x = block(x)
        return self.head(x)


class Spending(torch.autograd.Function):
    @staticmethod
    def forward(context, x, clock, forward, backward):
        context.spend = lambda: clock.advance(backward)
        context.save_for_backward(x)
        clock.advance(forward)
        return x * 2

    @staticmethod
    def backward(context, gradient):
        _ = context.saved_tensors
        context.spend()
        return gradient * 2, None, None, None


class Spend(nn.Module):
    """Takes exactly these times on a manual clock."""

    def __init__(self, clock, forward=0, backward=0):
        super().__init__()
        self._costs = clock, forward, backward

    def forward(self, x):
        return Spending.apply(x, *self._costs)


def torch_events(action, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with torch.profiler.profile(**options) as profiler:
            action()
        return profiler.events()


def kernels(action):
    names = (event.name for event in torch_events(action))
    # That one only compares dtypes.
    return [name for name in names if name.startswith("aten::") and name != "aten::result_type"]


def view_rows(profile, view, **options):
    table = VIEWS[view].table(profile._data, Request(**options))
    return json.loads("".join(as_json(table, view, [])))["rows"]


class Native(nn.Module):
    """Of PyTorch's own nodes. The one in the middle takes this time."""

    def __init__(self, clock, time):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4, 4))
        self._spend = lambda *_: clock.advance(time)

    def forward(self, x):
        y = (x * torch.ones(4)) @ self.weight.t()
        y.grad_fn.register_hook(self._spend)
        return torch.cat([*y.split(1), y[:0]]).tanh() + x
