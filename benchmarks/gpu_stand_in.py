"""The profiler's own share of a CUDA scope, against a stand-in driver whose calls do nothing.

These are no GPU figures: a real driver adds microseconds for the two records.
"""

import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from harness import ROUNDS, Result, medians, spin, statement_timer
from native_scopes import measure
from scopeline import Profiler, scope


def python_scope(library: Path) -> dict[str, float]:
    driver = import_module("gpu.driver").StandIn(library)
    driver.use_device()
    driver.set_cheap()
    # PyTorch's two getters are C functions, and so are these.
    torch = sys.modules["torch"] = import_module("gpu.frameworks").make_torch()
    torch._C._cuda_getDevice, torch._C._cuda_getCurrentRawStream = (0).bit_length, abs

    timer = statement_timer(['with scope("a"): pass'], {"scope": scope}, 640)

    def sample() -> float:
        spin(0.005)
        timer()
        return timer()

    def recorded() -> float:
        with Profiler(device="cuda") as profiler:
            for _ in range(8):
                sample()  # until the pool of events has stopped growing
            result = sample()
        row = profiler.profile["a"]
        assert row.gpu is not None
        assert row.gpu.calls == row.calls
        return result

    getters = statement_timer(["stream(device())"], {"device": (0).bit_length, "stream": abs}, 640)
    ns = medians({"scope": recorded, "off": sample, "getters": getters}, rounds=41)
    assert not [name for name in driver.calls() if "Synchronize" in name]
    return ns


def run() -> Iterator[Result]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    with tempfile.TemporaryDirectory() as folder:
        library = import_module("gpu.driver").build(Path(folder), flags=["-O2"])
        launcher = ["env", f"LD_LIBRARY_PATH={library.parent}"]
        native = measure("gpu_scopes.cpp", ["-ldl"], launcher, ROUNDS)
        yield Result("`SCOPELINE_CUDA_SCOPE`", native["scope"] - native["records"], " ns", 300)
        ns = python_scope(library)
        what = (
            "A Python scope on PyTorch's current stream, less the bare `with` and the two getters"
        )
        detail = f"{ns['scope']:.0f} ns, {ns['off']:.0f} ns, {ns['getters']:.0f} ns"
        yield Result(what, ns["scope"] - ns["off"] - ns["getters"], " ns", 300, None, detail)
