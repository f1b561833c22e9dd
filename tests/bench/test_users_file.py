"""scopeline bench FILE"""

import sys
import textwrap
from pathlib import Path

import pytest

from scopeline.bench import load

QUICK = "--threads", 1, "--seconds", 0.002
NUMPY = """
    import numpy as np
    from scopeline import scope
    print("loading")

    def bench_scale(batch, seq_len, width=8):
        print("making")
        return scope("scale")(np.negative), np.ones((batch, seq_len, width))

    def bench_sort(size=50, dtype="float32"):
        return np.ones(size, dtype).sort

    def helper():
        raise AssertionError

    if __name__ == "__main__":
        helper()
"""
TORCH = """
    import torch
    from torch import nn

    def bench_mlp(batch, seq_len):
        layer = nn.Sequential(nn.Linear(8, 16), nn.Dropout(), nn.Linear(16, 4))
        return layer, torch.ones(batch, seq_len, 8)

    def bench_attention(seq_len):
        query = torch.ones(1, 2, seq_len, 8)
        return nn.functional.scaled_dot_product_attention, query, query, query

    def bench_lstm(batch):
        return nn.LSTM(8, 8), torch.ones(1, batch, 8)
"""


@pytest.fixture
def bench(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("scopeline.bench._peak._SIZES", {"cpu": (64,)})

    def run(source, options="", returncode=0):
        Path("my_layers.py").write_text(textwrap.dedent(source).lstrip())
        return command("bench", "my_layers.py", *QUICK, *options.split(), returncode=returncode)

    yield run
    sys.modules.pop("my_layers", None)


def test_each_function_goes_over_the_axes_that_it_takes(bench):
    captured = bench(NUMPY, "--batch 2 --seq-len 3,5 --grid size=9,99 -o a.jsonl -o a.html -o -")
    result = load("a.jsonl")
    assert [(dict(cell.parameters), cell.tokens) for cell in result] == [
        ({"layer": "scale", "batch": 2, "seq_len": 3}, 6),
        ({"layer": "scale", "batch": 2, "seq_len": 5}, 10),
        ({"layer": "sort", "size": 9}, None),
        ({"layer": "sort", "size": 99}, None),
    ]
    assert [one.path for one in result[0].scopes] == ["scale"]
    assert captured.out.startswith("my_layers")
    assert "making" in captured.err
    assert "Where a call's time goes" in Path("a.html").read_text()


@pytest.mark.parametrize("backward", [False, True])
def test_a_module_gets_a_breakdown_and_its_flops(bench, backward):
    torch = pytest.importorskip("torch")
    options = "--batch 1,2 --seq-len 3 --dtype float64 -o a.jsonl" + " --backward" * backward
    bench(TORCH, options + " --layer mlp,attention")
    first, second, attention = load("a.jsonl")
    assert second.flops == 2 * 6 * (8 * 16 + 16 * 4) * (3 if backward else 1)
    assert second.bytes == 8 * (212 + 6 * 8 + 6 * 4) * (3 if backward else 1)
    assert (second.settings["dtype"], second.settings["grad"]) == ("float64", backward)
    paths = [one.path for one in second.scopes]
    assert paths == [one.path for one in first.scopes]
    assert ("Sequential/2" in paths, "(backward)/Sequential/2" in paths) == (True, backward)
    assert attention.flops >= 4 * 2 * 3 * 3 * 8
    assert (attention.tokens, attention.bytes, torch.is_grad_enabled()) == (None, None, True)


def test_work_that_cannot_be_counted_gets_no_rate(bench):
    pytest.importorskip("torch")
    bench(TORCH, "--layer lstm --batch 2 -o a.jsonl")
    (cell,) = load("a.jsonl")
    assert (cell.flops, cell.percent_of_peak) == (None, None)


def test_a_fault_in_one_cell_loses_no_other(bench):
    Path("neighbour.py").write_text("ONE = 1")
    source = "from neighbour import ONE\ndef bench_a(n):\n    return lambda: ONE / n\n"
    failed = bench(source, "--grid n=1,0,2 -o a.jsonl", returncode=1)
    assert "n=0 threads=1: my_layers.py, line 3: ZeroDivisionError" in failed.err
    assert [cell.parameters["n"] for cell in load("a.jsonl")] == [1, 2]


@pytest.mark.parametrize(
    ("source", "options", "code", "cause"),
    [
        ("x = 1", "", 1, "no function named bench_*"),
        ("\nx = 1\nimport absent", "", 1, "my_layers.py, line 2: ModuleNotFoundError"),
        ("def f(:", "", 1, "SyntaxError"),
        ("raise SystemExit", "", 1, "line 1: SystemExit"),
        ("def bench_a(width): pass", "", 1, "give --grid width="),
        ("def bench_a(): return 1", "", 1, "must return what to call"),
        ("def bench_a(): return int", "--dtype float64", 1, "needs a parameter dtype"),
        ("def bench_a(): return int", "--batch 2", 1, "has a parameter batch"),
        ("def bench_a(): return int", "--layer b", 1, "'a'"),
        ("def bench_a(): return int", "--preset gpt2", 2, "built-in layers"),
        ("def bench_a(): return int", "--grid 5", 2, "width=64,128"),
        ("def bench_a(): return int", "-o my_layers.py", 1, "is an input"),
    ],
)
def test_bad_input(bench, source, options, code, cause):
    (line,) = bench(source, options, returncode=code).err.splitlines()
    assert cause in line
