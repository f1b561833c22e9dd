import pytest

from support.checks import shared_file
from support.command import report, scopeline


def rows_of(kind, *arguments):
    return [row for row in report(*arguments, "--view", "gpu")["rows"] if row["kind"] == kind]


def test_the_layout(kineto):
    assert scopeline("report", kineto, "--view", "gpu").stdout.splitlines()[:7] == [
        "device   busy  idle   comm  exposed  summed  % busy",
        "GPU 0   500us   0ns  300us    200us   600us  100.0% ####################",
        "",
        "kernel                calls   total    mean     max  % GPU",
        "ncclKernel_AllReduce      1   300us   300us   300us  50.0% ##########",
        "sgemm                     2   250us   125us   150us  41.7% ########",
        "relu<float>               1  50.0us  50.0us  50.0us   8.3% ##",
    ]


def test_filters_and_order_change_neither_shares_nor_devices(kineto):
    assert rows_of("kernel", kineto, "--sort", "calls")[0]["name"] == "sgemm"
    (kernel,) = rows_of("kernel", kineto, "--op", "gemm")
    assert kernel["percent"] == pytest.approx(100 * 250 / 600)
    assert rows_of("device", kineto, "--op", "gemm") == rows_of("device", kineto)
    assert "No GPU work matches" in scopeline("report", kineto, "--view=gpu", "--op=x").stdout


def test_the_operators_behind_the_kernels(kineto):
    rows = rows_of("scope", kineto, "--device", "cpu", "--category", "cpu_op")
    assert [(row["name"], row["total_ns"]) for row in rows] == [
        ("c10d::allreduce_", 300_000),
        ("aten::mm", 250_000),
        ("aten::relu", 50_000),
    ]


def test_a_source_without_gpu_time_says_how_to_get_it(trace):
    text = scopeline("report", trace, "--view", "gpu").stdout
    assert text.startswith('No GPU time was measured. Record scopes with device="cuda"')


def test_ranks_are_devices_of_their_own():
    files = [shared_file(f"traces/real/kineto_rank{rank}.json.gz") for rank in range(2)]
    devices = rows_of("device", *files)
    assert [row["rank"] for row in devices] == [0, 1]
    assert devices == rows_of("device", files[0]) + rows_of("device", files[1])
    for row in devices:
        assert 0 < row["exposed_communication_ns"] < row["communication_ns"] < row["busy_ns"]
