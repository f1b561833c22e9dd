import numpy as np
import pytest
import torch
from torch import nn

from models.nets import Net, torch_events, view_rows
from scopeline import Profiler, operator, perf_guard
from scopeline.torch import observe

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU"),
    pytest.mark.filterwarnings("ignore"),
]


class Sleeping(torch.autograd.Function):
    @staticmethod
    def forward(context, x, cycles):
        context.cycles = cycles
        torch.cuda._sleep(len(x) * 1_000_000)
        return x * 2

    @staticmethod
    def backward(context, gradient):
        torch.cuda._sleep(context.cycles)
        return gradient * 2, None


class Sleep(nn.Module):
    def __init__(self, cycles=0):
        super().__init__()
        self.cycles = cycles

    def forward(self, x):
        return Sleeping.apply(x, self.cycles)


def gpu_ns_of_sleep(cycles):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    torch.cuda._sleep(cycles)
    end.record()
    end.synchronize()
    return start.elapsed_time(end) * 1e6


@pytest.mark.parametrize("device_of_input", ["cuda", "cpu"])
def test_one_of_three_modules_has_a_long_backward(device_of_input):
    model = nn.Sequential(Sleep(), Sleep(100_000_000), Sleep())
    x = torch.ones(1, device=device_of_input, requires_grad=True)
    model(x.cuda()).sum().backward()
    with observe(model), perf_guard("info", device="cuda") as perf:
        model(x.cuda()).sum().backward()
    first, slow, last = (perf.profile[f"info/(backward)/Sequential/{at}"] for at in range(3))
    assert slow.gpu_ns == pytest.approx(gpu_ns_of_sleep(100_000_000), rel=0.05)
    assert max(first.gpu_ns, last.gpu_ns, slow.total_ns) < slow.gpu_ns / 20
    assert not perf.profile.dropped
    assert view_rows(perf.profile, "layers")[0]["timed_on"] == "gpu"


def test_gpu_time_for_each_shape_with_no_sync():
    model, inputs = Sleep(), [torch.ones(length, device="cuda") for length in (1, 40, 1)]
    model(inputs[0])
    with observe(model), Profiler(device="cuda", shapes=True, memory=True) as profiler:
        torch.cuda.set_sync_debug_mode("error")
        try:
            for x in inputs:
                model(x)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    large, small = view_rows(profiler.profile, "ops")
    assert (large["inputs"], small["gpu"]["calls"]) == ("x: float32[40] cuda:0", 2)
    assert large["gpu"]["total_ns"] == pytest.approx(gpu_ns_of_sleep(40_000_000), rel=0.05)
    assert large["total_ns"] < large["gpu"]["total_ns"] / 20
    assert profiler.profile.memory_stats()["GPU_Sleep"]["real_memory_size"] == [160]


def test_the_same_kernels_and_gradients():
    layer = nn.TransformerEncoderLayer(64, 4, dropout=0, batch_first=True, device="cuda")
    x = torch.randn(4, 16, 64, device="cuda")

    def step():
        layer.zero_grad()
        events = torch_events(
            lambda: (layer(x).square().sum().backward(), torch.cuda.synchronize())
        )
        return [
            one.name for one in events if one.device_type.name == "CUDA"
        ], layer.linear1.weight.grad

    step()
    names, gradient = step()
    with observe(layer), Profiler(device="cuda"):
        observed_names, observed_gradient = step()
    assert observed_names == names != []
    assert torch.equal(observed_gradient, gradient)


def test_an_observed_model_in_a_cuda_graph():
    model, x, graph = Net().cuda(), torch.ones(2, 4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.no_grad():
        expected = model(x)
        with observe(model), Profiler(device="cuda") as profiler, torch.cuda.graph(graph):
            y = model(x)
    graph.replay()
    assert torch.equal(y, expected)
    assert profiler.profile.dropped == {"gpu_capture": 8}


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_inductor(mode):
    torch._dynamo.reset()
    model, x = Net().cuda(), torch.ones(2, 4, device="cuda")
    compiled = torch.compile(model, fullgraph=True, mode=mode)
    with observe(model), Profiler(device="cuda") as profiler:
        for _ in range(5):
            model.zero_grad()
            y = compiled(x)
            y.sum().backward()
    assert torch.allclose(y, model(x))
    assert profiler.profile["Net/(compiled Net.forward)"].gpu.calls == 5
    assert profiler.profile["(backward)/Net"].calls == 5


@pytest.mark.parametrize("framework", ["cupy", "jax.numpy"])
def test_other_frameworks_arrays(framework, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    upload = operator(pytest.importorskip(framework).asarray, name="upload")
    with Profiler(shapes=True, memory=True) as profiler:
        upload(np.ones((4, 3), "float32"))
    assert "float32[4,3] " in view_rows(profiler.profile, "ops")[0]["outputs"]
    assert profiler.profile.memory_stats()["MIXED_upload"]["max_real_memory_size"] == [12]
