"""The shapes in torch.profiler's traces, and the FLOPs that follow from them."""

import pytest
import torch
from torch.nn import functional

import scopeline
from models.nets import view_rows
from support.command import report
from support.torch_references import reference_counter
from support.traces import kernel, launch, read_events, x

pytestmark = pytest.mark.filterwarnings("ignore")


def work():
    def new(*shape):
        return torch.ones(shape, requires_grad=True)

    results = (
        functional.linear(new(3, 5, 8), new(7, 8), new(7)),
        new(2, 3, 4) @ new(2, 4, 6),
        functional.conv2d(new(2, 4, 9, 11), new(6, 2, 3, 2), None, (2, 1), 1, (1, 2), 2),
        functional.conv_transpose1d(torch.ones(2, 4, 9), new(4, 3, 3), stride=2),
        functional.scaled_dot_product_attention(new(2, 2, 5, 8), new(2, 2, 7, 8), new(2, 2, 7, 8)),
    )
    sum(one.sum() for one in results).backward()


def test_flops_agree_with_pytorchs_counter(tmp_path):
    with torch.profiler.profile(record_shapes=True) as profiler:
        work()
    profiler.export_chrome_trace(file := str(tmp_path / "trace.json"))
    with reference_counter() as counter:
        work()
    rows = view_rows(scopeline.load(file), "ops")
    assert report(file, "--view", "ops")["rows"] == rows
    expected = counter.get_flop_counts()["Global"]
    del expected[torch.ops.aten.convolution_backward]  # it leaves the groups out of one gradient
    for operator, flops in expected.items():
        own = [row for row in rows if row["type"] == operator._qualified_op_name]
        assert sum(row["calls"] * row["flops_per_call"] for row in own) == flops
        assert own[0]["flops_per_second"] == pytest.approx(
            1e9 * own[0]["flops_per_call"] / own[0]["mean_ns"]
        )
    forward, backward = (
        sorted(row["flops_per_call"] for row in rows if row["type"] == name)
        for name in ("aten::convolution", "aten::convolution_backward")
    )
    assert backward == [forward[0], 2 * forward[1]]
    by_torch = {one.count for one in profiler.key_averages(True) if one.key == "aten::addmm"}
    (addmm,) = (row for row in rows if row["type"] == "aten::addmm")
    assert ({addmm["calls"]}, addmm["inputs"]) == (
        by_torch,
        "0: float32[7], 1: float32[15,8], 2: float32[8,7]",
    )


def product(ts, dims, types=("float", "float")):
    return x("aten::mm", ts, 10, args={"Input Dims": dims, "Input type": types})


def test_a_rate_goes_by_the_device_that_did_the_work():
    square = [[100, 100], [100, 100]]
    timed = read_events(product(0, square), launch(1, 1), kernel("gemm", 5, 1000, 1))
    assert view_rows(timed, "ops")[0]["flops_per_second"] == 2e9
    only_queued = read_events(product(0, square), deviceProperties=[{"name": "A100"}])
    assert view_rows(only_queued, "ops")[0]["flops_per_second"] is None


@pytest.mark.parametrize(
    "dims", [[], [[]], [[[1], [2]], [3]], ["x", None], [[1e400], {}], [[-1, 2], [2, 2]]]
)
def test_odd_shapes_have_no_flops(dims):
    profile = read_events(product(0, dims, [7]), x("other", 20, 1))
    assert [row["flops_per_call"] for row in view_rows(profile, "ops")] == [None]


def test_shapes_past_the_cap_keep_their_time():
    profile = read_events(*(product(20 * at, [[at, 1], [1, 1]]) for at in range(66_000)))
    (other,) = (row for row in profile._data.shapes() if row.inputs == "(other)")
    assert (other.calls, profile["aten::mm"].calls) == (66_000 - 65_536, 66_000)
