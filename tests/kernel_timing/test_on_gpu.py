"""kernels=True on real hardware. With -rA, each test shows all that its probes found."""

import json

import pytest

from gpu.test_device import has_device
from kernel_timing.probes import run_probe

pytestmark = pytest.mark.gpu


@pytest.fixture
def probe():
    if not has_device():
        pytest.skip("no NVIDIA GPU")

    def run(name):
        found = run_probe(name)
        print(name, json.dumps(found))
        assert "failed" not in found, found
        return found

    return run


def test_times_agree_with_torch_profiler(probe):
    ours, theirs = probe("ours"), probe("theirs")["times"]
    assert (ours["warnings"], len(ours["files"])) == ([], 1)
    assert ours["share_in_scopes"] > 0.999
    assert (
        ours["scopes"]["step/(backward)/TransformerEncoder"]
        > ours["scopes"]["step/TransformerEncoder"]
    )
    kernels = [name for name in theirs if not name.startswith("Mem")]
    assert {*kernels} <= {*ours["times"]}
    times = (sum(side[name] for name in kernels) for side in (ours["times"], theirs))
    assert next(times) == pytest.approx(next(times), rel=0.02)


def test_torch_profiler_still_sees_the_gpu(probe):
    found = probe("rivals")
    assert found["theirs"] > 0
    assert "torch.profiler" in found["before"]["warnings"][0]
    assert found["after"]["calls"] > 0 or found["after"]["warnings"]


def test_graphs(probe):
    found = probe("graphs")
    assert found["first"]["dropped"] == {"graph_kernels": 2}
    assert {"early", "replay/inside"} <= {*found["first"]["scopes"]}
    assert "replay/inside" in found["second"]["scopes"]


def test_compiled_code(probe):
    found = probe("compiled")
    assert any(name.startswith("triton") for name in found["times"])
    assert found["share_in_scopes"] > 0.99


def test_millions_of_replayed_kernels(probe):
    found = probe("endurance")
    assert (found["calls"], found["device_bytes"] < 200e6) == (5_000_000, True)


def test_a_long_kernel_among_short_ones(probe):
    found = probe("long_kernel")
    assert found["calls"] + found["dropped"].get("kernels", 0) == 100_001


def test_workers_and_an_exit_while_the_gpu_is_busy(probe):
    assert probe("fork_and_exit") == {"total": sum(range(64)), "warnings": []}
