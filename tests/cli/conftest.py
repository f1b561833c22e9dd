import pytest

from support.command import event, strict_json, write_trace
from support.in_process import command  # noqa: F401


@pytest.fixture
def printed(command):  # noqa: F811
    return lambda *arguments: command("report", *arguments).out


@pytest.fixture
def table_of(printed):
    return lambda *arguments: strict_json(printed(*arguments, "--format", "json"))


@pytest.fixture
def trace(tmp_path):
    """10 ms on two threads."""
    events = [
        event("step", 0, 10_000, cat="user"),
        event("conv", 1000, 3000, cat="op"),
        event("gemm", 1500, 2000, cat="op,blas"),
        event("conv", 5000, 1000, cat="op"),
        event("relu", 7000, 500, cat="op"),
        event("load", 2000, 6000, cat="io", tid=2),
    ]
    return write_trace(tmp_path / "trace.json", events)


@pytest.fixture
def kineto(tmp_path):
    """In 1 ms, the GPU computes from 100 to 400 us and communicates from 300 to 600 us."""

    def launch(operator, kernel, number, start, duration, stream):
        at = {"cat": "kernel", "pid": 0, "tid": stream}
        link = {"correlation": number}
        return [
            event(operator, 20 * number, 15, cat="cpu_op"),
            event("cudaLaunchKernel", 20 * number + 1, 5, cat="cuda_runtime", args=link),
            event(kernel, start, duration, **at, args={**link, "device": 0, "stream": stream}),
        ]

    events = [
        event("ProfilerStep#1", 0, 1000, cat="user_annotation"),
        *launch("aten::mm", "sgemm", 1, 100, 150, stream=7),
        *launch("aten::mm", "sgemm", 2, 250, 100, stream=7),
        *launch("aten::relu", "void relu<float>(float*)", 3, 350, 50, stream=7),
        *launch("c10d::allreduce_", "ncclKernel_AllReduce", 4, 300, 300, stream=8),
    ]
    return write_trace(tmp_path / "kineto.json", events, schemaVersion=1, deviceProperties=[])


@pytest.fixture
def mxnet(tmp_path):
    """Operators written twice, as MXNet does, beside a call of its C API."""

    def pair(name, start, duration, category="operator"):
        shared = {"name": name, "cat": category, "pid": 0, "tid": 5}
        phases = ("BE", "be") if category == "operator" else ("be",)
        return [
            {**shared, "ph": phase, "ts": time, **({"id": 5} if phase.islower() else {})}
            for both in phases
            for phase, time in zip(both, (start, start + duration), strict=True)
        ]

    events = [
        {"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "cpu/0"}},
        *pair("MXNDArrayWaitAll", 50_000, 9000, "MXNET_C_API"),
        *pair("Convolution", 0, 1000),
        *pair("Convolution", 2000, 2000),
        *pair("Convolution", 5000, 2000),
        *pair("_backward_Convolution", 10_000, 12_500),
        *pair("relu", 30_000, 1250),
        *pair("relu", 40_000, 1250),
    ]
    return write_trace(tmp_path / "profile.json", events)
