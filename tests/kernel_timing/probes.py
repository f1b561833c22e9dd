"""Records how the real CUPTI behaves under a PyTorch program, as JSON. It needs a GPU.

Each probe runs in a process of its own, since a process has one subscriber.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter

from scopeline import Profiler, scope
from scopeline.torch import observe


def transformer():
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, 0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).to("cuda", torch.bfloat16)
    batch = torch.randn(16, 512, 1024, dtype=torch.bfloat16)

    def step(module=model):
        module(batch.cuda()).sum().backward()
        model.zero_grad()
        torch.cuda.synchronize()

    for _ in range(20):
        step()
    return model, step


def summary(profile):
    kernels = profile.rows("name", device="gpu")
    scoped = sum(row.gpu.self_ns for row in profile.rows(device="cpu") if row.gpu)
    return {
        "calls": sum(row.calls for row in kernels),
        "times": {row.name: row.total_ns for row in kernels},
        "share_in_scopes": scoped / (sum(row.total_ns for row in kernels) or 1),
        "scopes": {row.path: row.gpu_ns for row in profile.rows(device="cpu") if row.gpu},
        "dropped": dict(profile.dropped),
        "warnings": profile.warnings,
    }


def ours():
    model, step = transformer()
    with observe(model), Profiler(kernels=True) as profiler:
        for _ in range(20):
            with scope("step"):
                step()
    with open("/proc/self/maps") as maps:
        files = {line.split()[-1] for line in maps if "libcupti" in line}
    return summary(profiler.profile) | {"files": sorted(files)}


def by_torch_profiler(step):
    import torch

    with torch.profiler.profile() as profiler:
        for _ in range(20):
            step()
    times = Counter()
    for event in profiler.profiler.kineto_results.events():
        if event.device_type() == torch.autograd.DeviceType.CUDA:
            times[event.name()] += event.duration_ns()
    return times


def theirs():
    return {"times": by_torch_profiler(transformer()[1])}


def rivals():
    _, step = transformer()
    with Profiler(kernels=True) as before:
        step()
        during = by_torch_profiler(step)
    with Profiler(kernels=True) as after:
        step()
    return {
        "before": summary(before.profile),
        "theirs": len(during),
        "after": summary(after.profile),
    }


def captured(kernels):
    import torch

    x, graph = torch.zeros(8, device="cuda").add_(1), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), scope("inside"):
        for _ in range(kernels):
            x.add_(1)
    return lambda: (graph.replay(), x)


def graphs():
    early = captured(2)
    with Profiler(kernels=True) as first:
        replay = captured(3)
        with scope("early"):
            early()
        with scope("replay"):
            replay()
    with Profiler(kernels=True) as second, scope("replay"):
        replay()
    return {"first": summary(first.profile), "second": summary(second.profile)}


def compiled():
    import torch

    with Profiler(kernels=True) as profiler:
        function = torch.compile(lambda x: (x.sin() + 1).cos(), mode="reduce-overhead")
        for _ in range(5):
            with scope("call"):
                function(torch.ones(1000, device="cuda"))
    return summary(profiler.profile)


def endurance():
    """CUPTI 13.0 is said to run out of buffers on the device under replayed graphs."""
    import torch

    replay, free = captured(1000), torch.cuda.mem_get_info()[0]
    with Profiler(kernels=True) as profiler:
        for _ in range(5000):
            replay()
    return summary(profiler.profile) | {"device_bytes": free - torch.cuda.mem_get_info()[0]}


def long_kernel():
    import torch

    x = torch.zeros(8, device="cuda")
    with Profiler(kernels=True) as profiler:
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(3 * 10**9)
        for _ in range(100_000):
            x.add_(1)
    return summary(profiler.profile)


def launch_costs():
    import torch

    x = torch.zeros(8, device="cuda")

    def nanoseconds():
        torch.cuda.synchronize()
        start = time.perf_counter_ns()
        for _ in range(50_000):
            x.add_(1)
        return (time.perf_counter_ns() - start) / 50_000

    before, start = min(nanoseconds(), nanoseconds()), time.perf_counter()
    with Profiler(kernels=True):
        stall, during = time.perf_counter() - start, min(nanoseconds(), nanoseconds())
    return {"before": before, "during": during, "after": nanoseconds(), "start_seconds": stall}


def fork_and_exit():
    import torch

    loader = torch.utils.data.DataLoader(range(64), 8, num_workers=2)
    torch.zeros(1, device="cuda")
    profiler = Profiler(kernels=True, children=True).start()
    total = sum(batch.cuda().sum().item() for batch in loader)
    torch.cuda._sleep(10**9)  # it still runs at the exit
    return {"total": total, "warnings": profiler.snapshot().warnings}


PROBES = ours, theirs, rivals, graphs, compiled, endurance, long_kernel, launch_costs, fork_and_exit


def run_probe(name, timeout=60):
    """Its findings, or under "failed" why there are none."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = sys.executable, "-m", "kernel_timing.probes", name
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return {"failed": f"no answer within {timeout} s"}
    if done.returncode:
        return {"failed": f"exit status {done.returncode}", "stderr": done.stderr[-2000:]}
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    print(json.dumps({probe.__name__: probe for probe in PROBES}[sys.argv[1]]()))
