"""A PyTorch that lacks a private name loses the features that need it, and says so once."""

import json
import sys
from pathlib import Path

import pytest

from support.checks import run_python
from support.native import run
from support.torch_references import SHOWS_SAVED

EVERY = {"scopes", "models", "backward", "operators", "flops", "tensors", "data", "graphs"}
EVERY |= {"compiling"}
COSTS = {
    "torch._C._ImperativeEngine": {"backward"},
    "torch._C._push_on_torch_dispatch_stack": {"operators", "flops"},
    "torch._C._autograd._get_sequence_nr": {"flops", "tensors"},
    "torch._dynamo.output_graph.OutputGraph": {"graphs"},
}


def losses(*names):
    script = Path(__file__).with_name("hidden_names.py")
    outcomes = json.loads(run(sys.executable, script, *names).stdout)
    errors = {name: one["error"] for name, one in outcomes.items() if "error" in one}
    assert not errors, "\n".join(f"without {name}: {error}" for name, error in errors.items())
    whole = outcomes.pop("")
    assert set(whole["features"]) == EVERY
    assert len(whole["warnings"]) == (not SHOWS_SAVED)
    lost = {name: EVERY - set(one["features"]) for name, one in outcomes.items()}
    for name, one in outcomes.items():
        warnings = [line for line in one["warnings"] if line.startswith("scopeline: ")]
        assert len(warnings) == len(set(warnings))
        assert bool(set(warnings) - set(whole["warnings"])) or not lost[name], name
    return lost


def test_a_missing_name_costs_only_what_needs_it():
    assert losses(*COSTS) == COSTS


@pytest.mark.slow_build
def test_no_missing_name_harms_the_program():
    lost = losses()
    assert lost.keys() >= COSTS.keys()
    assert [name for name, features in lost.items() if "scopes" in features] == []


def test_backward_is_attributed_without_the_counters_symbol():
    run_python("""
        import ctypes, torch
        from scopeline import Profiler
        from scopeline.torch import observe

        ctypes.CDLL = lambda name, open=ctypes.CDLL: open("libm.so.6")
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.ReLU())
        with observe(model), Profiler() as profiler:
            model(torch.ones(2)).sum().backward()
        assert {"(backward)/Sequential/0", "(backward)/Sequential/1"} < set(profiler.profile)
    """)
