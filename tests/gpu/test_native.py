"""CUDA from C and C++, NVTX, and our declarations against NVIDIA's."""

import os
import shutil
from pathlib import Path

import pytest

from support.checks import ROOT, run_python
from support.native import build, config, run

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
HEADERS = TOOLKIT / "include"
NVCC = shutil.which("nvcc") or shutil.which(TOOLKIT / "bin/nvcc")
needs_toolkit = pytest.mark.skipif(not (HEADERS / "cuda.h").exists(), reason="no CUDA toolkit")


def test_a_cpp_program(library, tmp_path):
    program = build(
        "cuda_program.cpp", tmp_path / "program", library, f"-Wl,-rpath,{library.parent}"
    )
    violations = tmp_path / "violations"
    violations.touch()
    report = run(program, env={"STAND_IN_VIOLATIONS": str(violations)}).stderr
    assert report.splitlines()[1].split()[:4] == ["scope", "calls", "host", "gpu"]
    assert violations.read_text() == ""


@pytest.mark.parametrize(
    "flags", [[], pytest.param(["-DWITH_TOOLKIT", "-isystem", HEADERS], marks=needs_toolkit)]
)
def test_nvtx_is_forwarded_only_when_asked(tmp_path, flags):
    tool = build("nvtx_tool.c", tmp_path / "tool.so", "-shared", "-fPIC", *flags, link=False)
    plugin = build("cuda_plugin.c", tmp_path / "plugin.so", "-shared", "-fPIC")
    source = f"""
        import asyncio, ctypes
        from scopeline import Profiler, scope

        async def task(name):
            with scope(name):
                await asyncio.sleep(0)

        async def main():
            await asyncio.gather(task("a"), task("b"))

        def native():
            ctypes.CDLL("{plugin}").timed(None)

        with Profiler() as outer, scope("unasked"):
            native()
            with Profiler(nvtx=True), scope("python"):
                native()
                asyncio.run(main())
            native()
        assert outer.profile["unasked/python/native/host"].calls == 1
        with Profiler(nvtx=True):
            scope("left open").__enter__()
    """
    lines = run_python(source, env={"NVTX_INJECTION64_PATH": str(tool)}).stdout.splitlines()
    assert [line.removeprefix("scopeline ") for line in lines] == [
        *("push python", "push native", "push host", "pop", "pop"),
        *("start a", "start b", "end 1", "end 2", "pop"),
        *("push left open", "pop"),
    ]
    assert all(line.startswith("scopeline ") for line in lines)
    assert run_python(source).stdout == ""


@needs_toolkit
def test_our_prototypes_are_those_of_cuda_h(tmp_path):
    flags = "-c", "-isystem", HEADERS, f"-I{ROOT / 'csrc'}"
    assert build("cuda_prototypes.cpp", tmp_path / "check.o", *flags, link=False).exists()


@pytest.mark.skipif(not NVCC, reason="no nvcc")
def test_the_example_compiles_with_nvcc(tmp_path):
    source = ROOT / "examples/cuda/saxpy.cu"
    run(NVCC, "-std=c++17", "-c", source, "-o", tmp_path / "saxpy.o", *config("--cflags"))
    assert "scopeline_detail_begin" in run("nm", tmp_path / "saxpy.o").stdout
