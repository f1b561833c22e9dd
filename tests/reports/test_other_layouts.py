import pytest

from scopeline import Profiler, perf_guard
from support.checks import in_thread, reference_table


def nanoseconds(milliseconds):
    return round(float(milliseconds) * 1e6)


def test_turbo_leaves_the_guard_out_and_counts_nested_time_twice(profile):
    assert profile.report("turbo").splitlines() == [
        "info Time line:",
        "attention/softmax , 1, 6.06061 %",
        "ffn , 2, 12.1212 %",
        "ffn/gemm , 2, 12.1212 %",
        "attention/gemm , 4, 24.2424 %",
        "attention , 7.5, 45.4545 %",
    ]
    assert profile.report("turbo", match="gemm", sort="calls").splitlines()[1:] == [
        "attention/gemm , 4, 24.2424 %",
        "ffn/gemm , 2, 12.1212 %",
    ]


def test_turbo_without_a_guard(clock):
    with Profiler() as profiler:
        clock.call("a", 1500)
    assert profiler.profile.report("turbo") == "profile Time line:\na , 0.0015, 100 %\n"


def test_turbo_reproduces_the_published_table(clock):
    table = reference_table("turbo_decoder.tsv")
    with perf_guard("info") as perf:
        for row in reversed(table):
            clock.call(row["name"], nanoseconds(row["total_ms"]))
    lines = perf.profile.report("turbo").splitlines()[1:]
    for line, row in zip(lines, table, strict=True):
        start, _, percent = line.rpartition(", ")
        assert start == f"{row['name']} , {row['total_ms']}"
        # The published totals are rounded to six digits.
        assert float(percent.removesuffix(" %")) == pytest.approx(float(row["percent"]), rel=2e-5)


def test_paddle_lists_names_by_thread_in_order_of_first_end(clock):
    with Profiler() as profiler:
        clock.call("small", 1000)
        clock.call("large", 2_000_000)
        in_thread(clock.call, "small", 500)
        clock.call("small", 3000)
    assert profiler.profile.report("paddle").splitlines() == [
        "------------------------->     Profiling Report     <-------------------------",
        "",
        "Place: CPU",
        "Time unit: ms",
        "Sorted by event first end time in ascending order in the same thread",
        "",
        "Event             Calls       Total       Min.        Max.        Ave.",
        "thread0::small    2           0.004       0.001       0.003       0.002",
        "thread0::large    1           2           2           2           2",
        "thread1::small    1           0.0005      0.0005      0.0005      0.0005",
    ]
    merged = profiler.profile.report("paddle", threads=False, match="small")
    assert merged.splitlines()[-1].split() == ["small", "3", "0.0045", "0.0005", "0.003", "0.0015"]


@pytest.mark.parametrize(
    ("sort", "words", "column"),
    [
        ("total", "total time", "total_ms"),
        ("calls", "number of calls", "calls"),
        ("max", "maximum time", "max_ms"),
        ("min", "minimum time", "min_ms"),
        ("ave", "average time", "ave_ms"),
    ],
)
def test_paddle_reproduces_the_published_table(clock, sort, words, column):
    table = reference_table("paddle_mlp.tsv")
    with Profiler() as profiler:
        for row in table:
            extremes = [nanoseconds(row["min_ms"]), nanoseconds(row["max_ms"])]
            count, rest = int(row["calls"]) - 2, nanoseconds(row["total_ms"]) - sum(extremes)
            for duration in extremes + [(rest + number) // count for number in range(count)]:
                clock.call(row["name"], duration)

    lines = profiler.profile.report("paddle", sort=sort).splitlines()
    assert lines[4] == f"Sorted by {words} in descending order in the same thread"
    table.sort(key=lambda row: -float(row[column]))
    for line, row in zip(lines[7:], table, strict=True):
        *exact, average = line.split()
        name, *figures, published_average = row.values()
        assert exact == [f"thread0::{name}", *figures]
        assert float(average) == pytest.approx(float(published_average), rel=2e-5)


@pytest.mark.parametrize(
    ("view", "option", "value", "other"),
    [
        ("layers", "sort", "self", "flat"),
        ("memory", "device", "gpu", "layers"),
        ("ops", "category", "module", "timeline"),
        ("steps", "threads", True, "paddle"),
    ],
)
def test_an_option_that_a_view_would_ignore_is_refused(profile, view, option, value, other):
    with pytest.raises(ValueError, match=f"the {view} view takes no {option}: .*{other}"):
        profile.report(view, **{option: value})
    assert profile.report(other, **{option: value})
