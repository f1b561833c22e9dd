"""Autograd's nodes are read in place, or through Python if their layout is not the expected one."""

import ctypes

import pytest
import torch
from torch import nn

from models.nets import Native, Net, Spend
from scopeline import Profiler
from scopeline._native import NodeReader
from scopeline.torch import _backward, _symbols, observe

STEPS = 4
WRAPPER = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


@pytest.fixture
def read_with(monkeypatch):
    """Returns a list, which grows with each Python object that the reader asks PyTorch for."""
    name = next(filter(_symbols._symbol, _symbols._NODE_WRAPPERS))
    wrap = WRAPPER(_symbols._address_of(_symbols._symbol(name)))
    pointer_size, number_offset = _symbols._NODE_WRAPPERS[name]
    asked = []
    counting = WRAPPER(lambda pointer: asked.append(pointer) or wrap(pointer))

    def read_with(has_symbol=True, wider=0, later=0):
        layout = pointer_size + wider, number_offset + later
        address = _symbols._address_of(counting) if has_symbol else 0
        monkeypatch.setattr(_backward, "node_reader", lambda: NodeReader(address, *layout))
        return asked

    return read_with


WRONG = [{"has_symbol": False}, {"wider": 8}, *({"later": by} for by in (-8, 8, 16, 24, 48))]


@pytest.mark.parametrize("layout", [{}, *WRONG], ids=str)
@pytest.mark.parametrize("ends_in_python", [False, True])
def test_each_layer_gets_its_time_whatever_the_layout(clock, read_with, layout, ends_in_python):
    asked = read_with(**layout)
    kinds = [lambda time: Native(clock, time), lambda time: Spend(clock, 0, time)]
    model = nn.Sequential(*(kinds[at % 2](10**at) for at in range(5 + ends_in_python)))
    with observe(model), Profiler() as profiler:
        for _ in range(STEPS):
            model(torch.ones(2, 4)).backward(torch.ones(2, 4))
    rows = [profiler.profile[f"(backward)/Sequential/{at}"] for at in range(len(model))]
    assert [(row.calls, row.total_ns) for row in rows] == [
        (STEPS, STEPS * 10**at) for at in range(len(model))
    ]
    assert bool(asked) == (not layout)


def test_after_the_first_step_only_a_python_function_needs_an_object(clock, read_with):
    asked, model = read_with(), nn.Sequential(Net(), Spend(clock), nn.Tanh())
    with observe(model), Profiler() as profiler:
        model(torch.ones(2, 4)).sum().backward()
        asked.clear()
        for _ in range(STEPS):
            model(torch.ones(2, 4)).sum().backward()
    assert len(asked) == STEPS
    assert profiler.profile["(backward)/Sequential/0/h.1/fc"].calls == STEPS + 1
