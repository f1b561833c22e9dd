"""C++ and Python scopes in one process."""

import shutil
import textwrap

import pytest

from support.checks import ROOT, run_python
from support.native import build, config, library, run

PRELUDE = """
import asyncio
import numpy as np
from cpp_layer import Layer
from engine import nanobind_kernels as kernels
from scopeline import Profiler, perf_guard, scope

def calls(profile):
    return {row.path: row.calls for row in profile.rows()}

def callback():
    with scope("callback"):
        pass
"""


@pytest.fixture
def with_extensions(extensions):
    def run_source(source):
        return run_python(PRELUDE + textwrap.dedent(source), env={"PYTHONPATH": str(extensions)})

    return run_source


def test_pybind11_nanobind_and_python_share_one_stack(with_extensions):
    with_extensions("""
        layer, x = Layer(16, 2), np.ones((3, 16))
        with perf_guard("info") as perf:
            kernels.call_inside("decoder", lambda: layer.forward(x))
            kernels.call_inside("decoder", scope("python")(lambda: layer.forward(x)))
        found = calls(perf.profile)
        assert found["info/decoder"] == 2
        assert found["info/decoder/attention/gemm0"] == 1
        assert found["info/decoder/python/attention/gemm0"] == 1
        assert sum(row.self_ns for row in perf.profile.rows()) == perf.profile.wall_ns
    """)


def test_a_name_is_one_row_whichever_language_enters_it(with_extensions):
    with_extensions("""
        with Profiler() as profiler:
            kernels.call_inside("callback", lambda: None)
            callback()
        assert calls(profiler.profile) == {"callback": 2}
    """)


def test_a_cpp_guard_can_be_the_outermost(with_extensions):
    result = with_extensions("""
        def inner():
            with perf_guard("python") as perf:
                return perf

        assert calls(kernels.call_inside_guard(inner).profile) == {"engine": 1, "engine/python": 1}
    """)
    assert result.stderr.count("Time line:") == 1
    assert "engine/python" in result.stderr


def test_cpp_scopes_follow_tasks_with_and_without_the_gil(with_extensions):
    with_extensions("""
        async def request(name):
            with scope(name):
                for _ in range(3):
                    await asyncio.sleep(0)
                    kernels.unlocked()
                    await asyncio.sleep(0)
                    kernels.call_inside("locked", callback)
                await asyncio.create_task(only_cpp())

        async def only_cpp():
            kernels.call_inside("child", lambda: None)

        async def main():
            await asyncio.gather(request("a"), request("b"))

        with Profiler() as profiler:
            asyncio.run(main())
        counts = {"": 1, "/unlocked": 3, "/locked": 3, "/locked/callback": 3, "/child": 1}
        expected = {name + path: count for name in "ab" for path, count in counts.items()}
        assert calls(profiler.profile) == expected, calls(profiler.profile)
    """)


def test_a_native_thread_that_calls_into_python(with_extensions):
    with_extensions("""
        with Profiler() as profiler:
            kernels.from_native_thread(callback)
        assert calls(profiler.profile) == {"native thread": 3, "native thread/callback": 3}
    """)


def test_the_example_layer_is_right_and_prints_its_time_line(extensions, with_extensions):
    with_extensions("""
        layer = Layer(16, 4)
        x = np.random.default_rng(0).standard_normal((5, 16))
        y = layer.forward(x)
        np.testing.assert_allclose(layer.forward(x[::-1])[::-1], y, atol=1e-4)
        assert not np.allclose(layer.forward(x[:3]), y[:3], atol=1e-2)
    """)
    source = (ROOT / "examples/cpp_layer/from_python.py").read_text()
    result = run_python(source, env={"PYTHONPATH": str(extensions)})
    assert "info/encoder/attention/gemm0" in result.stderr


def test_import_after_torch():
    pytest.importorskip("torch")
    result = run_python("""
        import torch
        from scopeline import perf_guard
        with perf_guard("info"):
            torch.ones(3).sum()
    """)
    assert "info Time line:" in result.stderr


def test_names_survive_dlclose(tmp_path):
    plugin = build("kernel.cpp", tmp_path / "plugin.so", "-DWITH_SCOPES", "-shared", "-fPIC")
    run_python(f"""
        import _ctypes, ctypes
        from scopeline import Profiler

        with Profiler() as profiler:
            plugin = ctypes.CDLL("{plugin}")
            values = (ctypes.c_float * 2)()
            plugin.dot(values, values, 2)
            _ctypes.dlclose(plugin._handle)
        with open("/proc/self/maps") as maps:
            assert "plugin.so" not in maps.read()
        assert profiler.profile["info/dot/step/odd"].calls == 1
    """)


def test_a_second_copy_warns_once_with_the_remedy(tmp_path):
    copies = [shutil.copy(library(), tmp_path / f"bundled-{number}.so") for number in range(2)]
    result = run_python(f"""
        import ctypes, scopeline
        for copy in {list(map(str, copies))}:
            ctypes.CDLL(copy)
    """)
    assert result.stderr.count("two copies") == 1
    assert "bundled-0.so" in result.stderr
    assert "auditwheel repair --exclude libscopeline-1.so" in result.stderr


def test_config_needs_a_question():
    assert config("--cflags", "--libs") == config("--cflags") + config("--libs")
    with pytest.raises(AssertionError, match="--cflags"):
        run("scopeline", "config")
