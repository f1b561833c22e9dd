"""What each tool means by its slices."""

import json

import pytest

import scopeline
from support.checks import figures, shared_file
from support.traces import contents, kernel, launch, mark, named, read_events, x

UNREADABLE = {"unescaped_quote.json": "at byte 928", "hermes_samples.json": "only sampled stacks"}


def totals(profile, **options):
    return {(row.path, row.device): row.total_ns / 1000 for row in profile.rows(**options)}


def test_real_traces_give_their_known_values():
    for name, known in json.loads(shared_file("traces/expected.json").read_text()).items():
        rows = {row.name: row for row in scopeline.load(shared_file(f"traces/{name}")).rows("name")}
        for values in known["rows"]:
            assert {key: getattr(rows[values["name"]], key) for key in values} == values, name


def test_every_real_trace_gives_a_table_that_survives_saving_or_says_why_not(tmp_path):
    paths = sorted(shared_file("traces").glob("*/*"))
    assert {path.name for path in paths} > UNREADABLE.keys()
    for path in paths:
        if path.name in UNREADABLE:
            with pytest.raises(ValueError, match=f"no timed slices.*{UNREADABLE[path.name]}"):
                scopeline.load(path)
            continue
        profile = scopeline.load(path)
        assert profile.rows()
        assert all(0 <= row.self_ns <= row.total_ns for row in profile.rows())
        profile.save(tmp_path / "saved.json")
        assert contents(scopeline.load(tmp_path / "saved.json")) == contents(profile), path


def test_kernels_go_to_the_operator_that_launched_them():
    profile = read_events(
        *(x("linear", 0, 20), x("addmm", 1, 9), launch(2, 0), launch(4, 1), launch(12, 2)),
        *(x("view", 15, 1), launch(30, 3)),
        *(kernel("gemm", 40, 10, 0), kernel("bias", 45, 2, 1), kernel("relu", 50, 1, 2)),
        *(kernel("fill", 60, 4, 3), kernel("unknown", 70, 8, 99)),
    )
    on_gpu = {row.path: (row.gpu_ns, row.gpu.self_ns) for row in profile.rows() if row.gpu}
    assert on_gpu == {
        "linear": (13_000, 1000),
        "linear/addmm": (12_000, 12_000),
        "cudaLaunchKernel": (4000, 4000),
    }
    assert figures(profile, "self_ns", device="gpu") == {
        name: (1000 * time,)
        for name, time in {"gemm": 10, "unknown": 8, "fill": 4, "bias": 2, "relu": 1}.items()
    }


def test_kineto_steps_rank_and_what_is_not_work():
    profile = read_events(
        *(x("ProfilerStep#4", 10, 5), x("ProfilerStep#5", 15, 7)),
        x("PyTorch Profiler (0)", 0, 99, cat="Trace", pid="Spans"),
        *(x("idle", 10, 1, cat=name, pid=0) for name in ("gpu_user_annotation", "cuda_sync")),
        x("copy", 11, 1, cat="Memcpy", pid=0, tid="stream 7"),
        distributedInfo={"rank": 3},
    )
    assert totals(profile) == {("ProfilerStep", "cpu"): 12, ("copy", "gpu"): 1}
    (series,) = profile._data.step_series(1)
    steps = [(one.first_step, one.start_ns, one.total_ns, one.rank) for one in series.slowest]
    assert steps == [(5, 5000, 7000, 3), (4, 0, 5000, 3)]
    assert (profile.wall_ns, profile["copy"].rank) == (12_000, 3)


def test_legacy_autograd_keeps_host_and_device_apart():
    profile = read_events(
        *(x("mm", 0, 2, pid="CPU functions"), x("mm", 1, 5, pid="CUDA functions", tid=0)),
        x("t", 2, 1, pid="CUDA functions", tid=0),
    )
    assert list(totals(profile).items()) == [
        (("mm", "gpu"), 5),
        (("mm/t", "gpu"), 1),
        (("mm", "cpu"), 2),
    ]
    assert profile["mm"].device == profile["mm",].device == "cpu"
    assert "mm [gpu]" in profile.report()


def pair(phases, name, start, end, **more):
    return mark(phases[0], name, start, **more), mark(phases[1], name, end, **more)


CASES = {
    "mxnet": (
        [
            *pair("BE", "dot", 0, 5, cat="operator"),
            *pair("be", "dot", 1, 4, cat="operator", pid=9, id=1),
            *pair("be", "MXInvoke", 0, 1, cat="MXNET_C_API", pid=8, id=1),
            named("process", "gpu/0"),
        ],
        {("dot", "gpu"): 5, ("MXInvoke", "cpu"): 1},
    ),
    "async operators alone": (
        pair("be", "dot", 1, 4, cat="operator", id=1),
        {("dot", "cpu"): 3},
    ),
    "tensorflow 1": (
        [
            named("process", "/job:localhost/replica:0/task:0/gpu:0 Compute", 1),
            named("process", "/gpu:0/stream:all Compute", 2),
            named("process", "/gpu:0/stream:12 Compute", 3),
            named("process", "/gpu:0/memcpy Compute", 4),
            *(x("MatMul", 0, 1), x("MatMul", 1, 5, pid=2), x("MatMul", 1, 5, pid=3)),
            *(x("MEMCPYHtoD", 7, 2, pid=3), x("MEMCPYHtoD", 7, 2, pid=4)),
        ],
        {("MatMul", "cpu"): 1, ("MatMul", "gpu"): 5, ("MEMCPYHtoD", "gpu"): 2},
    ),
    "tensorflow 2": (
        [
            named("process", "/device:GPU:0"),
            *(named("thread", "Stream #14(Compute)", tid=1), named("thread", "XLA Ops", tid=2)),
            *(x("fusion", 0, 3), x("fusion", 0, 3, tid=2)),
        ],
        {("fusion", "gpu"): 3},
    ),
    "onnx runtime": (
        [x(f"conv{at}_kernel_time", 9 * at, 2, args={"op_name": "Conv"}) for at in range(2)]
        + [x("conv0_fence_after", 2, 0, args={"op_name": "Conv"})],
        {("Conv", "cpu"): 4, ("fence_after", "cpu"): 0},
    ),
    "paddle": (
        [x("matmul[12.345 us]", 0, 1), x("matmul[1.5 ms]", 1, 2), x("a[of us]", 3, 1)],
        {("matmul", "cpu"): 3, ("a[of us]", "cpu"): 1},
    ),
    "clang": (
        [x("Source", 0, 2), x("Total Source", 0, 2, tid=2), named("process", "clang-17")],
        {("Source", "cpu"): 2},
    ),
    "a total that is not clang's": ([x("Total cost", 0, 2)], {("Total cost", "cpu"): 2}),
    "bazel": (
        [x("link", 0, 2), x("action 'link'", 0, 2, tid=0), named("thread", "Critical Path", tid=0)],
        {("link", "cpu"): 2},
    ),
}


@pytest.mark.parametrize("producer", CASES)
def test_rules(producer):
    events, expected = CASES[producer]
    assert totals(read_events(*events)) == expected
