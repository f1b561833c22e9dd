"""The plugin, in pytest processes of its own."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import pytest

from scopeline.bench import _baseline, load
from support.checks import ROOT

# Time moves only as the layer says, so that no test depends on the machine's speed.
TESTS = f"""
import os, sys
import pytest
sys.path.append({str(ROOT / "tests")!r})
from scopeline.bench import _baseline, _measure, _timer
from support.clock import ManualClock

now = 0
_timer.perf_counter_ns = lambda: now
_timer.perf_counter = _measure.perf_counter = lambda: now / 1e9
_baseline._seconds_without_a_core = lambda: 0
_measure.loop_ns = lambda: 1000

@pytest.fixture
def layer():
    def call(x):
        global now
        for name, time in ("attention", 10**8), ("ffn", int(os.environ["FFN_MS"]) * 10**6):
            clock.call(name, time)
            now += time
        return x
    with ManualClock() as clock:
        yield call

def test_layer(scopeline_bench, layer):
    assert scopeline_bench(layer, x=7) == 7

@pytest.mark.scopeline_bench(setup=lambda: 5, seconds=2)
def test_with_setup(scopeline_bench, layer):
    assert scopeline_bench(layer) == 5
"""
GATE = "--scopeline-compare", "base", "--scopeline-fail-over", "5%"


def run_pytest(folder, *options, ffn_ms=100, returncode=0):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "pytest_scopeline", *options],
        cwd=folder,
        env={**os.environ, "FFN_MS": str(ffn_ms), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == returncode, result.stdout + result.stderr
    return " ".join((result.stdout + result.stderr).split())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    (folder / "test_a.py").write_text(TESTS)
    assert "test_a.py::test_layer 200ms" in run_pytest(folder, "--scopeline-save", "base")
    (file,) = (folder / "base").iterdir()
    return load(file)


@pytest.fixture
def project(tmp_path, saved):
    """With a baseline of some runs of the first test."""

    def make(runs):
        (tmp_path / "test_a.py").write_text(TESTS)
        (tmp_path / "base").mkdir()
        for run in range(runs):
            cell = replace(saved[0], median_ns=saved[0].median_ns * (1 + run / 1000))
            replace(saved, _cells=(cell,), started=str(run)).save(tmp_path / f"base/{run}.jsonl")
        return tmp_path

    return make


def test_a_run_is_saved_as_benchmark_results(saved):
    assert [(cell.parameters["test"], cell.settings["seconds"]) for cell in saved] == [
        ("test_a.py::test_layer", 1),
        ("test_a.py::test_with_setup", 2),
    ]
    assert [one.path for one in saved[0].scopes] == ["attention", "ffn"]


def test_a_failure_names_the_scope_and_is_not_saved(project):
    folder = project(5)
    assert "test_with_setup 204ms no baseline" in run_pytest(folder, *GATE, ffn_ms=104)
    printed = run_pytest(folder, *GATE, "--scopeline-save", "new", ffn_ms=120, returncode=1)
    assert "slower by over 5%: (whole) +9.8% (19.8ms more in ffn)" in printed
    (file,) = (folder / "new").iterdir()
    assert [cell.parameters["test"] for cell in load(file)] == ["test_a.py::test_with_setup"]


def test_with_one_saved_run_it_cannot_tell_under_xdist_too(project):
    pytest.importorskip("xdist")
    printed = run_pytest(project(1), *GATE, "-p", "xdist", "-n", "1", ffn_ms=300, returncode=13)
    assert "(200ms more in ffn). Save about 5 runs as the baseline" in printed
    assert "400ms 200ms +100% cannot tell" in printed


@pytest.mark.parametrize(
    ("factors", "waiting", "loop", "outcome"),
    [
        ([2, 1], 0, 1, "passed"),
        ([2, 2, 2], 0, 1, "failed"),
        ([2] * 6, 9, 1, "cannot tell"),
        ([2] * 6, 0, 1.9, "cannot tell"),
        ([2] * 5 + [1], 0, 1.9, "passed"),
        ([4] * 3, 0, 1.9, "failed"),
        ([1] * 6, 0, 0.7, "cannot tell"),
        ([0.7], 0, 0.7, "passed"),
    ],
)
def test_a_busy_machine_is_no_regression(
    project, saved, monkeypatch, factors, waiting, loop, outcome
):
    waited = iter(range(0, 100 * waiting, waiting) if waiting else [0] * 100)
    monkeypatch.setattr(_baseline, "_seconds_without_a_core", waited.__next__)
    cells = (replace(slowed(saved[0], by), loop_ns=1000 * loop) for by in factors)
    assert judged(project(5), saved, cells).outcome == outcome


def slowed(cell, by):
    return replace(cell, median_ns=2e8 * by, mean_ns=2e8 * by, low_ns=2e8 * by)


def judged(folder, saved, cells):
    baseline = _baseline.Baseline(str(folder / "base"))
    test = "test_a.py::test_layer"
    return baseline.judge(test, lambda: replace(saved, _cells=(next(cells),)), 0.05)[1]._gate


@pytest.mark.parametrize(("by", "outcome"), [(1.01, "passed"), (1.1, "cannot tell")])
def test_slow_spells_in_the_baseline_hide_no_regression(project, saved, by, outcome):
    folder = project(0)
    for run, spell in enumerate([1, 1.9, 1.01, 2, 1.5]):
        cells = (slowed(saved[0], spell),)
        replace(saved, _cells=cells, started=str(run)).save(folder / f"base/{run}.jsonl")
    assert judged(folder, saved, repeat(slowed(saved[0], by))).outcome == outcome


@pytest.mark.parametrize("threads", [1, 3])
def test_a_baseline_with_other_markers_in_it_hides_no_regression(project, saved, threads):
    folder = project(0)
    for run in range(10):
        cells = (replace(slowed(saved[0], 1 + run / 1000), threads=1 + run // 5),)
        replace(saved, _cells=cells, started=str(run)).save(folder / f"base/{run}.jsonl")
    cell = replace(slowed(saved[0], 2), threads=threads)
    assert judged(folder, saved, repeat(cell)).outcome == "failed"


def test_disabled_it_only_calls(project):
    assert "200ms" not in run_pytest(project(0), "--scopeline-disable")


@pytest.mark.parametrize(
    ("options", "cause"), [(GATE[2:], "needs --scopeline-compare"), (GATE, "holds no .json")]
)
def test_a_gate_with_no_baseline_is_an_error(project, options, cause):
    assert cause in run_pytest(project(0), *options, returncode=4)


def test_a_run_that_does_not_use_it_imports_nothing_of_scopelines(tmp_path):
    source = "import sys\ndef test(): assert not {'scopeline', 'numpy'} & sys.modules.keys()"
    Path(tmp_path, "test_a.py").write_text(source)
    assert "= scopeline =" not in run_pytest(tmp_path)


def test_pytest_finds_it(request):
    assert request.config.pluginmanager.has_plugin("scopeline")
