import functools
import itertools
import random
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from scopeline import Profiler, perf_guard, scope
from scopeline.bench import _caches, _method, measure, sweep
from scopeline.bench._method import Method
from scopeline.bench._peak import Peak
from support.checks import run_python

MS = 1_000_000


def test_figures_and_breakdown(machine):
    def layer():
        with scope("attention"):
            machine.work("gemm", MS)
            machine.work("gemm", MS)
            machine.work("softmax", MS)
        machine.work("ffn", 5 * MS)

    result = measure(layer, tokens=40)
    assert (result.low_ns, result.median_ns, result.high_ns, result.p99_ns) == (8 * MS,) * 4
    assert (result.calls_per_second, result.tokens_per_second) == (125, 5000)
    assert (result.gflops, result.percent_of_peak, result.flags) == (None, None, ())
    assert [(s.path, s.calls, s.total_ns, s.self_ns, s.percent) for s in result.scopes] == [
        ("attention", 1, 3 * MS, 0, 37.5),
        ("attention/gemm", 2, 2 * MS, 2 * MS, 25),
        ("attention/softmax", 1, MS, MS, 12.5),
        ("ffn", 1, 5 * MS, 5 * MS, 62.5),
    ]
    assert "cache=warm launch=direct" in str(result)
    assert re.search(r"attention/gemm +2 +2.00ms +25.0%", str(result))


def test_p99_shows_a_stall_that_the_median_does_not(machine):
    times = itertools.cycle([MS] * 19 + [9 * MS])
    result = measure(lambda: machine.work("a", next(times)))
    assert (result.median_ns, result.p99_ns) == (MS, 9 * MS)


@pytest.mark.parametrize("seconds", [0.15, 1])
def test_a_slow_start_is_left_out(machine, seconds):
    result = measure(
        lambda: machine.work("a", 1.3 * MS if machine.now < 150 * MS else MS), seconds=seconds
    )
    assert (result.median_ns, result.p99_ns, result.flags) == (MS, MS, ())


def test_warming_up_goes_on_while_it_gets_faster(machine):
    result = measure(lambda: machine.work("a", max(MS, 3 * MS - machine.now / 400)))
    assert (result.p99_ns, result.flags) == (MS, ())


def test_flags(machine):
    def flags(duration):
        machine.now = 0
        return measure(lambda: machine.work("a", duration())).flags

    assert flags(lambda: MS + machine.now / 10_000) == ("drift",)
    times = itertools.cycle([MS, 2 * MS, 3 * MS])
    assert flags(lambda: next(times)) == ("noisy",)
    assert "unsteady" in flags(lambda: 10 * MS * 0.3 ** (machine.now / 1e9))


def test_a_slow_call_still_gets_several_samples(machine):
    assert measure(lambda: machine.work("a", 5e9), seconds=0.1).samples == 6


def test_a_quick_call_is_timed_in_batches_and_says_so(machine):
    result = measure(lambda: machine.work("a", 500), seconds=0.002)
    assert (result.median_ns, result.calls_per_sample, result.scopes[0].calls) == (500, 40, 1)
    assert "mean of up to 40 calls" in str(result)


def test_inside_a_recording_with_guards_and_worker_threads(capfd):
    with ThreadPoolExecutor(1) as pool:

        def layer():
            with perf_guard("guard"):
                pool.submit(scope("worker")(lambda: None)).result()

        alone = measure(layer, seconds=0.02)
        with Profiler(), scope("outer"):
            inside = measure(layer, seconds=0.02)
    for result in alone, inside:
        assert {(s.path, s.calls) for s in result.scopes} == {("guard", 1), ("guard/worker", 1)}
    assert capfd.readouterr().err == ""


def test_the_peak_is_measured_when_flops_are_given():
    result = measure(lambda: None, seconds=0.005, threads=1, flops=1000)
    assert result.gflops == 1000 / result.median_ns
    assert 0.1 < result.peak_gflops < 10_000
    assert result.percent_of_peak == pytest.approx(100 * result.gflops / result.peak_gflops)


def test_a_slow_spell_does_not_keep_the_peak_to_small_products(machine, monkeypatch):
    def product(self, size, transposed):  # larger ones are faster
        return lambda: machine.work("gemm", 2 * size**3 / (size / 10) * slowdown)

    monkeypatch.setattr(Peak, "_product", product)
    peak, slowdown = Peak("numpy", "float32", Method(1)), 100
    peak.measure()
    assert peak.gflops == pytest.approx(0.256)
    slowdown = 1
    peak.measure()
    assert peak.gflops == pytest.approx(102.4)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_global_state_is_restored_after_an_error():
    def state():
        return blas_threads(), random.getstate(), np.random.get_state()[1].tolist()

    def meddle():
        random.random(), np.random.seed(5)
        raise KeyError(blas_threads())

    before = state()
    with pytest.raises(KeyError, match=re.escape("{3}")):
        measure(meddle, threads=3)
    assert state() == before


async def coroutine():
    pass


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fn": 3}, "a function of no arguments"),
        ({"fn": coroutine}, "does not run it"),
        ({"seconds": 0}, "above 0"),
        ({"seconds": float("nan")}, "above 0"),
        ({"seconds": "1"}, "above 0, not '1'"),
        ({"threads": 0}, "threads must be from 1"),
        ({"device": "tpu"}, "'cpu', 'cuda'"),
        ({"graph": True}, "for CUDA"),
        ({"flops": -1}, "flops must be from 0"),
        ({"dtype": "int4"}, "'float32'"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        measure(**{"fn": pytest.fail, **arguments})


def test_a_sweep_visits_each_point_with_each_thread_count(machine):
    seen = []

    def layer(batch, seq_len):
        seen.append(blas_threads())
        return lambda: machine.work("a", batch * seq_len * MS)

    grid = {"batch": np.array([1, 2]), "seq_len": range(3, 5)}
    result = sweep(layer, grid, threads=[1, 2], tokens=lambda batch, seq_len: batch * seq_len)
    assert result.name == "layer"
    assert seen == [{1}, {2}] * 4
    assert [(cell.median_ns / MS, cell.threads) for cell in result] == [
        (time, threads) for time in (3, 4, 6, 8) for threads in (1, 2)
    ]
    assert result[-1].parameters == {"batch": 2, "seq_len": 4}
    assert [cell.tokens_per_second for cell in result] == pytest.approx([1000] * 8)


def test_cells_that_do_not_fit_are_skipped_and_named(machine):
    def layer(size):
        assert size != "declared"
        np.empty(10**17 if size == "found" else 1)
        return lambda: machine.work("a", 100 * MS)

    grid = {"size": ["declared", "found", "small"]}
    result = sweep(layer, grid, memory=lambda size: 10**17 * (size == "declared"))
    assert [cell.parameters["size"] for cell in result] == ["small"]
    assert result.warnings[0].startswith("Skipped size=declared: it needs about 100,000,000.0 GB")
    assert result.warnings[1] == "Skipped size=found: it ran out of memory."


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"n": 3}, r"such as \[3\]"),
        ({"n": []}, "no values"),
        ({"threads": [1]}, "threads="),
        ({"a": range(1000), "b": range(1000)}, "the limit is"),
        ({"a": itertools.count()}, "the limit is"),
        ([1, 2], "each argument's values"),
    ],
)
def test_bad_grids(grid, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sweep(pytest.fail, grid)


def test_with_profiling_off_the_whole_is_still_timed():
    source = """
        from scopeline import bench, scope
        nothing = scope("a")(lambda: None)
        assert bench.measure(nothing, seconds=0.01).scopes == ()
        assert len(bench.compare(nothing, nothing, seconds=0.01).changes) == 1
    """
    run_python(source, env={"SCOPELINE": "0"})


def test_a_scope_on_the_calling_thread_and_on_a_worker_is_added_up(machine):
    with ThreadPoolExecutor(1) as pool:

        def call():
            machine.work("gemm", 100 * MS)
            pool.submit(machine.work, "gemm", 300 * MS).result()

        (gemm,) = measure(call).scopes
    assert (gemm.calls, gemm.total_ns, gemm.percent) == (2, 400 * MS, 100)


def test_many_calls_of_a_scope_are_written_out(machine):
    result = measure(lambda: machine.work("a", 100 * MS))
    many = replace(result, scopes=(replace(result.scopes[0], calls=12_345),))
    assert re.search(r"^a +12,345 ", str(many), re.M)


def test_a_cell_left_alone_in_its_section_still_says_its_sizes(machine):
    result = sweep(
        lambda layer, batch: lambda: machine.work("a", 100 * MS),
        {"layer": ["small", "large"], "batch": [3, 7]},
        memory=lambda layer, batch: 10**17 * ((layer, batch) == ("large", 7)),
    )
    assert re.search(r"^layer=large\n# +batch .*\n1 +3 +100ms", str(result), re.M)


@pytest.mark.parametrize(
    ("made", "function"),
    [(7, lambda a: a / (a == 7)), ((1, 2), lambda a, b: 1 / (b == 2)), (7, lambda: None)],
)
def test_setup_runs_before_each_call_and_outside_its_time(machine, made, function):
    def setup():
        machine.work("setup", 10**7)
        return made

    @functools.wraps(function)
    def call(*arguments):
        function(*arguments)
        machine.work("call", 1000)

    result = measure(call, setup=setup)
    assert (result.median_ns, result.calls_per_sample) == (1000, 1)
    assert [one.path for one in result.scopes] == ["call"]
    assert machine.now < 2e9


def test_a_flush_comes_between_setup_and_each_call(monkeypatch):
    order = []
    monkeypatch.setattr(_method, "cache_flusher", lambda: lambda: order.append("flush"))
    call, setup = (functools.partial(order.append, name) for name in ("call", "setup"))
    result = measure(call, setup=setup, flush=True, seconds=0.001)
    assert order == ["setup", "flush", "call"] * order.count("call")
    assert (result.settings["cache"], result.calls_per_sample) == ("flushed", 1)


def test_a_flush_reads_more_than_the_caches_hold():
    tracemalloc.start()
    try:
        measure(int, flush=True, seconds=0.001)
        assert tracemalloc.get_traced_memory()[1] > _caches._cache_bytes() > 100_000
    finally:
        tracemalloc.stop()
