"""What only a Python with no GIL can show."""

import functools
import gc
import pkgutil
import sysconfig
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import scopeline
from scopeline import Profiler, perf_guard, scope
from support.checks import calls, run_python

pytestmark = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python"
)

THREADS, CALLS = 16, 5_000


def test_no_part_of_the_package_turns_the_gil_on(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)  # which would keep it off whatever we did
    found = pkgutil.walk_packages(scopeline.__path__, "scopeline.")
    names = [module.name for module in found if module.name != "scopeline.__main__"]
    loaded = run_python(f"""
        import importlib, sys
        for name in {names}:
            try:
                importlib.import_module(name)
            except ModuleNotFoundError:  # it needs an optional package
                continue
            assert not sys._is_gil_enabled(), name
            print(name)
    """).stdout.split()
    parts = (
        "_native",
        "bench",
        "_report.views.timeline",
        "_report.html.page",
        "_cli.app",
        "_cli.commands.bench",
    )
    assert {f"scopeline.{part}" for part in parts} <= set(loaded)


def test_counts_are_exact_while_snapshots_are_taken():
    shared = scope("shared")
    halfway = threading.Barrier(THREADS + 1, timeout=60)

    @scope("decorated")
    def decorated():
        pass

    def work():
        for call in range(CALLS):
            if call == CALLS // 2:
                halfway.wait()
            with perf_guard("guard"), shared:
                decorated()

    with Profiler() as profiler, ThreadPoolExecutor(THREADS) as pool:
        workers = [pool.submit(work) for _ in range(THREADS)]
        halfway.wait()
        seen = [THREADS * (CALLS // 2)]
        while seen[-1] < THREADS * CALLS and not all(worker.done() for worker in workers):
            seen.append(profiler.snapshot()["guard/shared/decorated"].calls)
        for worker in workers:
            worker.result()
    assert seen == sorted(seen)
    paths = "guard", "guard/shared", "guard/shared/decorated"
    assert calls(profiler.profile) == dict.fromkeys(paths, THREADS * CALLS)


@scope("top")
def top_level():
    pass


def test_a_top_level_functions_calls_survive_the_collector():
    def work(_):
        for _ in range(CALLS):
            top_level()
        gc.collect()

    with Profiler() as profiler, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    assert calls(profiler.profile) == {"top": 8 * CALLS}


def test_a_local_decorated_function_goes_without_the_collector():
    @scope("local")
    @functools.wraps(calls)  # which gives it a top-level name
    def local():
        pass

    local()
    wrapped = weakref.ref(local.__wrapped__)
    del local
    assert wrapped() is None


def test_each_threads_handle_is_that_of_the_current_recording(capsys):
    def handle(_):
        with perf_guard("inner") as perf:
            return perf

    with ThreadPoolExecutor(THREADS) as pool:
        for name in "first", "second":
            with perf_guard(name):
                handles = list(pool.map(handle, range(100)))
            assert all(calls(perf.profile) == {name: 1, f"{name}/inner": 100} for perf in handles)
