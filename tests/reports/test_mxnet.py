import pytest

from scopeline import Profiler, load, scope
from support.checks import shared_file


@pytest.fixture
def operators(clock):
    with Profiler() as profiler:
        for name, duration in [("relu", 1_250_000)] * 12 + [("Convolution", 30_000_000)]:
            clock.call(name, duration)
        for duration in 1_000_000, 2_000_000, 2_000_000:
            clock.call("_backward_Convolution", duration)
    return profiler.profile


def test_the_layout(operators):
    assert operators.report("mxnet").splitlines() == [
        "Time of each OP:",
        "Convolution            30 ms \t30       ms/call \t1  calls \t60.00 %",
        "relu                   15 ms \t1.25     ms/call \t12 calls \t30.00 %",
        "_backward_Convolution  5  ms \t1.666667 ms/call \t3  calls \t10.00 %",
        "",
        "Total OP Time: 50.00000000 ms",
    ]


def test_a_count_that_is_no_multiple_of_the_iterations_is_a_fraction(operators):
    lines = operators.report("mxnet", iterations=4).splitlines()
    assert [line.split("\t")[3] for line in lines[1:4]] == [
        f"{calls} calls/iter " for calls in ("0.25", "3   ", "0.75")
    ]
    assert lines[4:] == ["", "Total OP Time: 50.00000000 ms", "Iteration Time: 12.50000000 ms"]


def test_a_filter_keeps_the_percentages_and_drops_the_footer(operators):
    assert operators.report("mxnet", match="_b").splitlines() == [
        "Time of _b:",
        "_backward_Convolution  5 ms \t1.666667 ms/call \t3 calls \t10.00 %",
    ]
    assert operators.report("mxnet", match="conv") == "Time of conv:\n"


def test_top_leaves_the_total_whole(operators):
    assert operators.report("mxnet", sort="calls", top=1).splitlines()[1:] == [
        "relu  15 ms \t1.25 ms/call \t12 calls \t30.00 %",
        "",
        "Total OP Time: 50.00000000 ms",
        "",
        "2 more not shown: report(top=None) shows every row.",
    ]


def test_an_open_call_has_no_mean(clock):
    with Profiler() as profiler, scope("open"):
        clock.advance(1000)
        line = profiler.snapshot().report("mxnet").splitlines()[1]
    assert line == "open  0.001 ms \t- ms/call \t0 calls \t100.00 %"


def test_bad_iterations(operators):
    with pytest.raises(ValueError, match="from 1"):
        operators.report("mxnet", iterations=0)
    with pytest.raises(ValueError, match=r"takes no iterations: leave it out, or use mxnet$"):
        operators.report("flat", iterations=2)


def test_in_an_mxnet_file_only_operators_count():
    profile = load(shared_file("traces/mxnet-1.9/valid.json"))
    lines = profile.report("mxnet").splitlines()
    dot = next(line.split() for line in lines if line.startswith("dot "))
    assert dot[1:7] == ["0.173", "ms", "0.057667", "ms/call", "3", "calls"]
    assert any(row.name.startswith("MX") for row in profile.rows("name"))
    assert not any(line.startswith("MX") for line in lines)
