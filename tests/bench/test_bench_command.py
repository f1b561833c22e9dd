import csv
import json
import re
import signal

import numpy as np
import pytest

from scopeline.bench import _sweep, load
from scopeline.bench._backends import Backend
from scopeline.bench._built_in import BuiltIn
from scopeline.bench.layers import PRESETS, Architecture, Layer
from scopeline.bench.layers._kinds import KINDS, Call
from support.checks import run_python
from support.command import Terminal, strict_json

QUICK = "bench", "--hidden", 64, "--threads", 1, "--seconds", 0.005
ONE_CELL = *QUICK, "--batch", 2, "--seq-len", 5


@pytest.fixture(autouse=True)
def small_peak(monkeypatch):
    monkeypatch.setattr("scopeline.bench._peak._SIZES", {"cpu": (64,)})


def lines_of(captured):
    return [strict_json(line) for line in captured.out.splitlines()]


def test_the_default_needs_no_pytorch_and_asking_for_it_gets_the_remedy():
    result = run_python("""
        import sys
        sys.modules["torch"] = None
        from scopeline._cli.app import run
        sys.argv = ["scopeline", "bench", "--hidden", "64", "--seconds", "0.005", "--threads", "1"]
        assert run() == 0
        sys.argv += ["--backend", "numpy,torch"]
        assert run() == 1
    """)
    assert result.stderr == "scopeline: error: the torch back end needs torch: pip install torch\n"
    lines = result.stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert "# batch seq_len median +- p99 calls/s tok/s GFLOP/s % peak" in [
        " ".join(line.split()) for line in lines
    ]
    assert re.search(r"^  gemm0( +\d+\.\d){6}$", result.stdout, re.M)


def test_json_lines_have_a_line_a_cell_with_turbotransformers_keys(command):
    cells = lines_of(command(*QUICK, "--batch", "1,2", "--seq-len", "3,20", "--format", "jsonl"))
    assert [(cell["batch_size"], cell["seq_len"]) for cell in cells] == [
        (batch, length) for batch in (1, 2) for length in (3, 20)
    ]
    for cell in cells:
        assert (cell["framework"], cell["thread_num"]) == ("numpy", 1)
        assert cell["model_name"] == "bert-base (resized)"
        assert cell["QPS"] == pytest.approx(cell["n"] / cell["elapsed"])
        assert cell["low_ns"] <= cell["median_ns"] <= min(cell["high_ns"], cell["p99_ns"])
        tokens = cell["batch_size"] * cell["seq_len"]
        assert cell["tokens_per_second"] == pytest.approx(tokens * 1e9 / cell["median_ns"])
        assert cell["flops"] == tokens * (24 * 64**2 + 4 * 64 * cell["seq_len"])
        assert cell["peak_gflops"] == cells[0]["peak_gflops"] > 0
        assert (
            0 < sum(scope["percent"] for scope in cell["scopes"] if "/" not in scope["path"]) < 101
        )
        assert cell["machine"]["numpy"] == np.__version__
        assert cell["settings"]["cache"] == "warm"


def test_the_suffix_chooses_the_format(command, tmp_path):
    for name in "a.csv", "a.json", "a.jsonl.gz", "a.md":
        assert command(*ONE_CELL, "-o", tmp_path / name).out == ""
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert 0 < float(row["percent_in_ffn/gemm0"]) < 100
    assert (row["parameters_layer"], row["settings_dtype"]) == ("encoder", "float32")
    assert json.loads((tmp_path / "a.json").read_text())["view"] == "bench"
    assert len(load(tmp_path / "a.json")) == len(load(tmp_path / "a.jsonl.gz")) == 1
    assert "| median |" in (tmp_path / "a.md").read_text()


def test_every_layer_of_every_preset(command):
    for preset in PRESETS:
        cells = lines_of(
            command(*ONE_CELL, "--preset", preset, "--layer", "all", "--format", "jsonl")
        )
        paths = {
            cell["parameters"]["layer"]: {scope["path"] for scope in cell["scopes"]}
            for cell in cells
        }
        assert list(paths) == list(KINDS)
        assert paths["norm"] == {"norm"}
        assert paths["encoder"] == paths["attention"] | paths["ffn"]
        assert paths["decode"] - paths["prefill"] == {"self_attn/cache"}
        assert "memory_kv" in paths["cross"] - paths["cross-decode"]
        assert ("self_attn/rotary" in paths["prefill"]) == (preset == "llama")


def test_random_lengths_follow_the_seed(command):
    def lengths(seed):
        arguments = "--batch", 1, "--seq-len", "5-60", "--draws", 3, "--seed", seed
        return [
            cell["seq_len"] for cell in lines_of(command(*QUICK, *arguments, "--format", "jsonl"))
        ]

    first = lengths(1)
    assert first == lengths(1) != lengths(2)
    assert len(set(first) & set(range(5, 61))) == 3


def test_a_cell_too_large_for_memory_is_skipped_and_named(command):
    captured = command(*QUICK, "--batch", 1, "--seq-len", "9000000,4", "--format", "jsonl")
    assert [cell["seq_len"] for cell in lines_of(captured)] == [4]
    assert re.search(r"warning: Skipped .* seq_len=9000000 .* GB is free", captured.err)
    assert "no cell could run" in command(*QUICK, "--seq-len", 9000000, returncode=1).err


@pytest.mark.parametrize("layer", KINDS)
def test_the_estimate_of_memory_is_enough_and_not_far_more(layer):
    import tracemalloc

    subject = BuiltIn(Architecture(hidden=64, heads=4, kv_heads=2, ffn=256), cross=True, seed=0)
    backend, call = Backend("numpy"), Call(KINDS[layer], 4, 200, 150)
    subject.check(backend, call.kind, call.seq_len)
    tracemalloc.start()
    try:
        subject.workload(backend, call).function()
        used = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert used <= subject.needed_bytes(backend, call) <= 2 * used


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_finished_cells(tmp_path):
    file = tmp_path / "partial.jsonl"
    terminal = Terminal(*QUICK, "--seconds", 0.05, "--seq-len", "1-999", "--draws", 999, "-o", file)
    while b"seq_len=3 " not in terminal.shown:
        assert terminal.read()
    terminal.process.send_signal(signal.SIGINT)
    assert re.search(r"warning: Interrupted, with \d+ of 1998 cells finished", terminal.text())
    assert terminal.process.returncode == 130
    saved = load(file)
    assert saved.interrupted
    assert [cell.parameters["seq_len"] for cell in saved][:2] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "code", "remedy"),
    [
        ("--batch 0", 2, "from 1 to"),
        ("--batch 1,,2", 2, "whole number"),
        ("--seq-len -5", 2, "whole number"),
        ("--seq-len 50-5", 2, "write 5-50"),
        ("--threads 5000", 1, "from 1 to 1,024"),
        ("--hidden 100", 1, "try heads 10"),
        ("--preset llama --kv-heads 5", 1, "try kv_heads 4"),
        ("--preset llama --hidden 96", 1, "must be even"),
        ("--hidden 1024000", 1, "choose smaller sizes"),
        ("--preset bert", 1, "'bert-base'"),
        ("--layer decoder", 1, "'decode'"),
        ("--backend jax", 1, "'torch-sdpa'"),
        ("--backend numpy --backward", 1, "--backend torch"),
        ("--backend numpy --dtype bfloat16", 1, "--backend torch"),
        ("--graph", 1, "for CUDA"),
        ("--seconds 0", 1, "above 0"),
        ("--memory-len 5", 2, "only cross layers"),
        ("--model a --heads 2", 2, "its own sizes"),
        ("-o no/such/folder.jsonl", 1, "folder is missing"),
    ],
)
def test_bad_input_is_refused_before_anything_is_timed(
    command, monkeypatch, arguments, code, remedy
):
    monkeypatch.setattr(_sweep, "run_cells", pytest.fail)
    (line,) = command("bench", *arguments.split(), returncode=code).err.splitlines()
    assert remedy in line


@pytest.mark.parametrize("name", ["bench", "diff"])
def test_help_has_examples_and_fits_80_columns(command, name):
    text = command(name, "--help").out
    assert re.search(r"Examples:\n +scopeline ", text)
    assert max(map(len, text.splitlines())) <= 80


def test_a_layer_says_what_it_lacks():
    layer = Layer(Architecture(hidden=8, heads=2, kv_heads=2, ffn=8))
    x = np.zeros((1, 3, 8), np.float32)
    with pytest.raises(ValueError, match="cross=True"):
        layer.project_memory(x)
    with pytest.raises(ValueError, match="holds 4 tokens, and 5 are needed"):
        layer(x, cache=layer.new_cache(1, 4), position=2)
