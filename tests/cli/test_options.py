"""How options are parsed, and what several outputs get."""

import json
import sys

import pytest

from scopeline._cli.app import COMMANDS
from support.command import scopeline


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_examples_and_fits_80_columns(command, name):
    text = command(name, "--help").out
    assert "Example" in text
    assert max(map(len, text.splitlines())) <= 80


def test_files_may_stand_between_options(command, trace, kineto):
    apart = command("report", trace, "--view", "flat", kineto, "--top=0").out
    assert apart == command("report", "--view", "flat", "--top", 0, trace, kineto).out


def test_a_file_may_begin_with_a_dash(command, trace, kineto, monkeypatch):
    monkeypatch.chdir(trace.parent)
    trace.rename("-x.json")
    assert "conv" in command("report", kineto, "--view", "flat", "--", "-x.json").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reprot", "choose from bench, config"),
        ("diff a", "AFTER"),
        ("diff a b c", "'c' is one argument too many"),
        ("diff a b --fail 5%", "try --fail-over"),
        ("top a --refresh 0", "not from 0.01 to 3600"),
        ("run -o a -o b x.py", "give it once"),
        ("run --shapes x.py", "--shapes: it needs -o DIR"),
        ("run --no-auto --memory x.py", "--memory: it needs -o DIR"),
        ("run --no-auto --flops x.py", "--flops: it needs -o DIR"),
    ],
)
def test_mistakes(command, words, message):
    assert message in command(*words.split(), returncode=2).err


def test_all_that_follows_a_programs_name_is_its_own(tmp_path):
    (script := tmp_path / "a.py").write_text("import sys; print(*sys.argv[1:])")
    own = ["-o", "x", "--help", "--", "-m", "--no-auto"]
    assert scopeline("run", "--flops", "--memory", script, *own).stdout.split() == own
    assert scopeline("run", "--", sys.executable, script, *own).stdout.split() == own


def test_each_output_is_written_in_its_own_format(command, trace, tmp_path):
    table, page, stacks, copy = (tmp_path / f"a.{end}" for end in ("csv", "html", "folded", "json"))
    assert "gemm" in command("report", trace, "-o", table, "-o", page, "-o", "-").out
    assert table.read_text() == command("report", trace, "--format", "csv").out
    assert page.read_text() == command("report", trace, "--format", "html").out
    command("export", trace, "-o", stacks, "-o", copy)
    assert "step;conv;gemm 2000000" in stacks.read_text()
    assert any(event["name"] == "gemm" for event in json.loads(copy.read_text())["traceEvents"])


def test_one_bad_output_stops_all(command, trace, tmp_path):
    failed = command("report", trace, "-o", tmp_path / "a.txt", "-o", trace, returncode=1)
    assert "is an input" in failed.err
    assert list(tmp_path.iterdir()) == [trace]


def test_the_tensors_view_says_how_to_get_its_figures(command, trace):
    assert "memory" in command("report", trace, "--view", "tensors").out
