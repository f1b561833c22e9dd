"""Imported GPU traces: whose work a kernel is, and why the device was idle."""

import gzip
import json
import pickle
from collections import Counter

import pytest

import scopeline
from models.nets import view_rows
from scopeline import Profile
from scopeline._model.kernel_names import short_names
from support.checks import shared_file
from support.traces import kernel, launch, named, read_events, usage_of, x

WITH_STEPS = "kineto_rank0", "kineto_rank1", "kineto_h100_bert"
ON_GPU = "kernel", "gpu_memcpy", "gpu_memset"


def real(name):
    file = shared_file(f"traces/real/{name}.json.gz")
    return scopeline.load(file), json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]


def launched_within(events, is_wanted):
    """In nanoseconds, by any thread."""
    times = Counter()
    for one in events:
        if one.get("cat") in ON_GPU:
            times[one["args"]["correlation"]] += 1000 * one["dur"]
    calls = [one for one in events if one.get("cat") in ("cuda_runtime", "cuda_driver")]
    spans = [
        one for one in events if one.get("cat") == "user_annotation" and is_wanted(one["name"])
    ]
    return [
        sum(
            times[one["args"]["correlation"]]
            for one in calls
            if 0 <= one["ts"] - span["ts"] < span["dur"]
        )
        for span in spans
    ]


@pytest.mark.parametrize("name", WITH_STEPS)
def test_a_steps_gpu_time_is_all_that_was_launched_in_it(name):
    profile, events = real(name)
    expected = launched_within(events, lambda name: name.startswith("ProfilerStep#"))
    whole = Profile(profile._data.between(0, None))
    for same in profile, pickle.loads(pickle.dumps(profile)), whole:
        (row,) = (row for row in same.rows("name") if row.name == "ProfilerStep")
        figures = row.gpu_ns, row.gpu.min_ns, row.gpu.max_ns
        assert figures == pytest.approx((sum(expected), min(expected), max(expected)), rel=1e-6)


def test_backward_has_what_autograds_thread_launched():
    profile, events = real("kineto_rank0")
    first, second = launched_within(events, "## backward ##".__eq__)
    assert profile["ProfilerStep/## backward ##"].gpu_ns == first + second > 200e6
    early = Profile(profile._data.between(0, 600_000_000))
    assert early["ProfilerStep/## backward ##"].gpu_ns == first


def test_another_threads_work_belongs_to_the_step_alone():
    profile = read_events(
        *(x("ProfilerStep#1", 0, 100), x("forward", 10, 80), launch(11, 1), kernel("a", 20, 5, 1)),
        *(launch(30, 2) | {"tid": 2}, kernel("copy", 40, 7, 2)),
        *(launch(30, 3) | {"pid": 2}, kernel("another process's", 50, 9, 3)),
    )
    assert [profile[path].gpu_ns for path in ("ProfilerStep", "ProfilerStep/forward")] == [
        12_000,
        5000,
    ]


# As HolisticTraceAnalysis 0.5.0 reports them, in microseconds and percent. It rounds times to
# microseconds, leaves out copies from what hides communication, and takes each stream apart.
@pytest.mark.parametrize(
    ("name", "idle", "hidden"),
    [("kineto_rank0", 675_191, 14.95), ("kineto_rank1", 651_136, 19.93)],
)
def test_idle_time_and_overlap_agree_with_another_tool(name, idle, hidden):
    (device,) = real(name)[0]._data.devices()
    assert device.idle_ns == 1000 * idle
    exposed = 100 * device.exposed_communication_ns / device.communication_ns
    assert 100 - exposed == pytest.approx(hidden, abs=1.2)


def test_the_hosts_share_agrees_with_another_tool():
    (device,) = real("kineto_h100_bert")[0]._data.devices()
    assert {one.cause for one in device.causes} == {"host", "launches"}
    assert sum(one.time_ns for one in device.causes) == pytest.approx(3_653_000, rel=0.02)


def test_one_long_gap_is_named():
    (finding,) = real("kineto_alexnet_sync")[0].findings()
    assert finding.where.endswith("aten::cudnn_convolution > cudaFree")
    assert "one gap of 10.0s" in finding.text


@pytest.mark.parametrize("name", [*WITH_STEPS, "kineto_alexnet_sync"])
def test_kernels_and_their_launchers(name):
    profile, events = real(name)
    expected, rows = Counter(), view_rows(profile, "kernels")
    for one in events:
        if one.get("cat") in ON_GPU:
            expected[one["name"]] += round(1000 * one["dur"])
    by_kernel, by_path = Counter(), Counter()
    for row in rows:
        by_kernel[row["kernel"]] += row["total_ns"]
        by_path[row["path"]] += row["total_ns"]
    assert by_kernel == expected
    assert +by_path == +Counter({row.path: row.gpu.self_ns for row in profile.rows() if row.gpu})
    assert sum(row["percent"] for row in rows) == pytest.approx(100)
    short = {row["short_name"] for row in rows}
    assert len(short) == len(expected)
    assert max(map(len, short)) < 140
    assert max(map(len, profile.report("gpu", top=None).splitlines())) < 200


def test_a_kernel_leads_to_its_layer_and_back():
    profile = real("kineto_h100_bert")[0]
    assert "  Linear_25 > aten::addmm" in profile.report("kernels", match="256x128")
    assert "flash_fwd_kernel" in profile.report("kernels", match="BertSdpaSelfAttention_2")
    assert "gemm" not in profile.report("kernels", match="aten::_flash_attention_forward")


def test_short_names_stay_distinct():
    names = [f"void at::native::kernel<{width}, at::Add<float> >(int, char*)" for width in (2, 4)]
    names += ["x" * 100 + end + "x" * 100 for end in "ab"] + ["Memcpy HtoD (Pinned -> Device)"]
    short = short_names(names)
    assert [short[name] for name in names[:2]] == [
        "kernel<Add, float> [2]",
        "kernel<Add, float> [4]",
    ]
    assert (len(set(short.values())), short[names[-1]]) == (5, names[-1])


def call(name, ts, dur, correlation=None):
    return x(name, ts, dur, cat="cuda_runtime", args={"correlation": correlation})


def late(at, link):
    return [x("augment", at + 10, 9000), launch(at + 9100, link), kernel("k", at + 9105, 800, link)]


def synchronising(at, link):
    return [
        *(launch(at + 1, link), kernel("k", at + 5, 2000, link), x("aten::item", at + 9, 2100)),
        *(call("cudaStreamSynchronize", at + 10, 2000), x("next", at + 2200, 300)),
    ]


def copying(at, link):
    copy = call("cudaMemcpyAsync", at + 11, 5000, link)
    return [x("aten::to", at + 10, 5100), copy, kernel("Memcpy HtoD", at + 5000, 4900, link)]


def tiny(at, link):
    launches = [launch(at + 20 * one, link + one) for one in range(500)]
    return launches + [kernel("k", at + 20 * one + 5, 2, link + one) for one in range(500)]


def healthy(at, link):
    return [x("augment", at + 10, 9000), launch(at + 1, link), kernel("k", at + 5, 9990, link)]


def exposed(at, link):
    return [kernel("k", at, 6000), kernel("ncclKernel", at + 4000, 6000, stream=8)]


@pytest.mark.parametrize(
    ("step", "length", "expected"),
    [
        (late, 10_000, [("gpu_idle", "ProfilerStep > augment", 83)]),
        (
            synchronising,
            2600,
            [("gpu_idle", "ProfilerStep > aten::item > cudaStreamSynchronize", 21)],
        ),
        (copying, 10_000, [("gpu_idle", "ProfilerStep > aten::to > cudaMemcpyAsync", 46)]),
        (tiny, 10_000, [("gpu_idle", "between kernels", 90)]),
        (exposed, 10_000, [("communication", "collectives", 40)]),
        (healthy, 10_000, []),
    ],
)
def test_a_planted_cause_is_the_finding(step, length, expected):
    steps = [x(f"ProfilerStep#{number}", number * length, length) for number in range(10)]
    work = (one for number in range(10) for one in step(number * length, 1000 * number))
    profile = read_events(*steps, *work)
    for same in profile, pickle.loads(pickle.dumps(profile)):
        assert [(one.kind, one.where, round(one.percent)) for one in same.findings()] == expected


def test_work_that_was_queued_is_not_the_hosts_fault():
    profile = read_events(
        *(launch(0, 1), launch(2, 2), x("python", 5, 9000)),
        *(kernel("a", 5, 10, 1), kernel("b", 9000, 10, 2), kernel("c", 9500, 10)),
    )
    assert [one.cause for one in profile._data.devices()[0].causes] == ["waiting", "unknown"]
    assert profile.findings() == []


@pytest.mark.parametrize(
    ("name", "communicates"),
    [
        ("void deep_ep::intranode::combine<__nv_bfloat16, 8>(int*)", True),
        ("void deep_ep::internode_ll::dispatch<true, 8, 7168>(void*)", True),
        ("void (anonymous namespace)::dispatchKernel<10u, 3u>(int*)", True),
        ("void vllm::cross_device_reduce_1stage<__half, 2>(vllm::RankData*)", True),
        ("void sglang::cross_device_reduce_2stage<float, 8>()", True),
        ("nvshmemi_proxy_rma_entrypoint", True),
        ("mscclKernel_Sum_hip_bfloat16_LL", True),
        ("HcclSend", True),
        ("void deep_ep::layout::get_dispatch_layout<256>(long const*)", False),
        ("void flash::flash_fwd_splitkv_combine_kernel<int>(int)", False),
        ("void gemm<nccl_like>(int)", False),
        ("acme_Exchange_rows", False),
    ],
)
def test_collectives_by_name(name, communicates):
    assert usage_of(read_events(kernel(name, 0, 5)))[0][4] == (5000 if communicates else None)


def test_the_users_own_words(monkeypatch):
    monkeypatch.setenv("SCOPELINE_COMMUNICATION", "ring_pass, exchange")
    profile = read_events(kernel("acme_Exchange_rows", 0, 5), kernel("gemm", 5, 5))
    monkeypatch.delenv("SCOPELINE_COMMUNICATION")
    assert (usage_of(profile)[0][4], usage_of(read_events(kernel("exchange", 0, 5)))[0][4]) == (
        5000,
        None,
    )


def test_paddles_steps_and_correlations():
    profile = scopeline.load(shared_file("faults/traces/paddle.json"))
    assert (profile["ProfileStep"].calls, profile["ProfileStep"].gpu_ns) == (3, 900_000)
    assert (profile["matmul"].gpu_ns, view_rows(profile, "steps")[0]["steps"]) == (900_000, 3)


def test_xlas_correlations():
    link = {"args": {"correlation_id": "7"}}
    profile = read_events(
        *(named("process", "/device:GPU:0", 2), named("thread", "Stream #13(Compute)", 2, tid=1)),
        *(x("fusion.1", 0, 10), x("cuLaunchKernel", 1, 2, **link), x("k", 5, 30, pid=2, **link)),
    )
    assert profile["fusion.1"].gpu_ns == 30_000


def test_each_slice_keeps_its_category_in_an_export(tmp_path):
    profile = read_events(x("a", 0, 1, cat="one"), x("a", 2, 1, cat="two"), x("a", 4, 1))
    for number in range(2):
        profile.save(file := tmp_path / f"{number}.json")
        slices = [one for one in json.loads(file.read_text())["traceEvents"] if one["ph"] == "X"]
        assert [one.get("cat") for one in slices] == ["one", "two", None]
        profile = scopeline.load(file)
    assert Profile(profile._data.between(0, 10_000)).rows(category="two")[0].calls == 1


def test_the_mxnet_view_counts_nested_time_once():
    text = read_events(x("a", 0, 100_000), x("b", 0, 100_000), x("c", 0, 50_000)).report("mxnet")
    assert "Total OP Time: 100.00000000 ms" in text
    assert "50.00 %" in text
