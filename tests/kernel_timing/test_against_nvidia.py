"""Our declarations against NVIDIA's own headers and library, which need no GPU."""

import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.checks import ROOT

ABI = ROOT / "csrc/cuda/cupti_abi.hpp"


@pytest.fixture
def toolkit():
    spec = find_spec("nvidia")
    for folder in spec.submodule_search_locations if spec else ():
        if (Path(folder) / "cu13/include/cupti.h").exists():
            return Path(folder) / "cu13"
    pytest.skip("needs nvidia-cuda-cupti")


def test_offsets_and_constants(toolkit):
    source = Path(__file__).with_name("offsets.cpp")
    command = (
        "c++",
        "-std=c++17",
        "-fsyntax-only",
        f"-I{ROOT}/csrc",
        "-isystem",
        toolkit / "include",
    )
    subprocess.run([*command, source], check=True)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("kernel_launches", r"cu(Launch(Cooperative)?Kernel\w*|GraphLaunch\w*)"),
        ("copies", r"cuMemcpy(?!\w*(toA|Ato)|_v2)(|Async|\w*(_v2|Peer|Batch)\w*|_ptds|Async_ptsz)"),
        ("memsets", r"cuMemset\w*(_v2|Async)\w*"),
        ("synchronisations", r"cu(Ctx|Event|Stream)Synchronize\w*"),
        ("capture_starts", r"cuStreamBeginCapture\w*"),
    ],
)
def test_every_such_function_has_a_callback(toolkit, ours, theirs):
    header = (toolkit / "include/cupti_driver_cbid.h").read_text()
    numbers = re.findall(r"CBID_(\w+) *= (\d+)", header)
    declared = re.search(rf"{ours}\[\] = {{(.*?)}}", ABI.read_text(), re.S)[1]
    assert set(re.findall(r"\d+", declared)) == {
        id for name, id in numbers if re.fullmatch(theirs, name)
    }


def test_the_real_library_walks_our_buffers(toolkit, scenario):
    source = """
        gpu = Gpu()
        with Profiler(kernels=True) as profiler, scope("a"):
            for _ in range(5000):
                for kind in KERNEL, COPY, PEER_COPY, MEMSET:
                    gpu.launch(time=US, kind=kind)
        expect(list(kernels_us(profiler.profile).values()), [(5000, 5000)] * 4)
    """
    scenario(source, REAL_CUPTI=str(toolkit / "lib/libcupti.so.13"))


def test_the_real_library_refuses_without_a_gpu(toolkit, scenario):
    scenario(f"""
        import ctypes
        ctypes.CDLL({str(toolkit / "lib/libcupti.so.13")!r})
        StandIn().use_device()
        with Profiler(kernels=True) as profiler:
            pass
        assert "CUPTI reported error" in profiler.profile.warnings[0], profiler.profile.warnings
    """)
