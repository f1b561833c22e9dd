"""Modules that are wrapped, replaced or added while their model is observed."""

import gc
import weakref

import pytest
import torch
from torch import nn

from models.nets import Block, Net
from scopeline import Profiler
from scopeline.torch import observe
from support.checks import calls

X = torch.ones(4)


def wrap(model):
    model[0] = nn.Sequential(model[0], nn.Tanh())


def unwrap(model):
    model[1] = model[1].fc


def replace(model):
    model[1].act = nn.Tanh()


def insert(model):
    model.insert(0, Block())  # which writes to the dict, and tells no hook


def prune(model):
    del model[0]


def add_for_a_hook(model):
    model[1].adapter = nn.Linear(4, 4)
    model[0].register_forward_hook(lambda _, __, output: model[1].adapter(output))


def add_unused(model):
    model[0].spare = nn.Linear(4, 4)


def step(model, observation):
    with Profiler() as profiler:
        model(X).sum().backward()
    return calls(profiler.profile), observation.never_called()


@pytest.mark.parametrize("options", [{}, {"depth": 1}, {"classes": nn.Linear}, {"names": "0*"}])
@pytest.mark.parametrize(
    "change", [wrap, unwrap, replace, insert, prune, add_for_a_hook, add_unused]
)
def test_it_is_as_if_the_change_had_come_first(change, options):
    model = nn.Sequential(Block(), Block())
    with observe(model, **options) as observation:
        step(model, observation)
        change(model)
        changed = step(model, observation)
    with observe(model, **options) as observation:
        assert changed == step(model, observation)


def test_the_rows_of_a_wrapped_layer():
    model = nn.Sequential(nn.Linear(4, 4))
    with observe(model, backward=False) as observation:
        wrap(model)
        assert step(model, observation) == (
            dict.fromkeys(["Sequential", "Sequential/0", "Sequential/0/0", "Sequential/0/1"], 1),
            [],
        )


def test_a_module_that_ran_elsewhere_first_and_one_that_is_called_from_outside():
    model, act = nn.Sequential(nn.Identity()), nn.Tanh()
    with observe(model), Profiler() as profiler:
        act(X)
        model.append(act)(X)
        model[0].probe = nn.ReLU()
        model[0].probe(X)
    assert set(profiler.profile) == {"Sequential", "Sequential/0", "Sequential/1", "0.probe"}


def test_never_called_is_of_the_model_as_it_is_when_the_observation_ends():
    model = Net()
    with observe(model, depth=1) as observation, Profiler():
        model(X)
        model.head, model.spare = nn.Identity(), nn.ReLU()
        del model.h[1]
        with observe(model, depth=0) as later:
            pass
    model.late = nn.ReLU()
    assert (observation.never_called(), later.never_called()) == (["head", "spare"], ["Net"])


def test_modules_that_are_in_no_model_have_no_rows_and_are_not_kept():
    made = []

    class Making(nn.Module):
        def forward(self, x):
            act = getattr(self, "act", None) or nn.ReLU()
            made.append(weakref.ref(act))
            return act(x)

    model = nn.Sequential(Making())
    with observe(model), Profiler() as profiler:
        model(model(X))
        assert [one() for one in made] == [None, None]
        model[0].act = nn.ReLU()
        model(X)
    assert calls(profiler.profile) == {"Sequential": 3, "Sequential/0": 3, "Sequential/0/act": 1}


def test_a_replaced_module_is_freed_at_once():
    model = Net()
    with observe(model), Profiler():
        model(X)
        old = weakref.ref(model.h[0].fc.weight)
        gc.disable()
        model.h[0] = Block()
        is_gone = old() is None
        gc.enable()
    assert is_gone
