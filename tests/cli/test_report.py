"""The options that choose a report's rows."""

import shutil

import pytest

from scopeline import load
from scopeline._report.render.as_json import as_json
from scopeline._report.views import VIEWS
from scopeline._report.views.request import Request
from support.checks import shared_file
from support.command import error_of, event, report, scopeline, strict_json, write_trace


def totals(*arguments):
    return [(row["path"], row["total_ns"] // 1000) for row in report(*arguments)["rows"]]


def test_the_default_is_the_time_line(trace):
    assert totals(trace) == [
        ("step", 10_000),
        ("step/conv", 4000),
        ("step/conv/gemm", 2000),
        ("step/relu", 500),
        ("load", 6000),
    ]


def test_sort(trace):
    names = [name for name, _ in totals(trace, "--view", "flat", "--sort", "self")]
    assert names[:2] + names[-1:] == ["load", "step", "relu"]


def test_op_is_a_case_sensitive_substring_and_all_is_no_filter(trace):
    assert totals(trace, "--op", "onv") == [("step/conv", 4000), ("step/conv/gemm", 2000)]
    assert totals(trace, "--op", "Conv") == []
    assert totals(trace, "--op", "all") == totals(trace)


def test_threads(table_of, trace):
    rows = table_of(trace, "--view", "flat", "--threads")["rows"]
    assert {row["name"] for row in rows if row["thread"] == rows[-1]["thread"]} == {"load"}
    assert {row["thread"] for row in table_of(trace, "--view", "paddle")["rows"]} == {0, 1}
    merged = table_of(trace, "--view", "paddle", "--no-threads")["rows"]
    assert {row["thread"] for row in merged} == {None}


@pytest.mark.parametrize("view", ["timeline", "flat", "turbo", "paddle", "mxnet"])
def test_category_and_device_filter_every_view(table_of, trace, kineto, view):
    def names(*arguments):
        rows = table_of(*arguments, "--view", view)["rows"]
        return {row.get("name") or row["path"].rpartition("/")[2] for row in rows}

    assert names(trace, "--category", "op") == {"conv", "gemm", "relu"}
    assert names(trace, "--category", "blas") == {"gemm"}
    on_gpu = {"sgemm", "void relu<float>(float*)", "ncclKernel_AllReduce"}
    assert names(kineto, "--device", "gpu") == on_gpu
    assert names(kineto, "--device", "cpu") == names(kineto) - on_gpu


def test_filters_that_leave_no_row_say_so(trace):
    assert "No row passes the filters" in scopeline("report", trace, "--device", "gpu").stdout


def test_layouts_with_one_time_say_whose_it_is(kineto):
    rows = {row["name"]: row for row in report(kineto, "--view", "mxnet")["rows"]}
    assert (rows["aten::mm"]["timed_on"], rows["aten::mm"]["total_ns"]) == ("gpu", 250_000)
    assert "\nsgemm [gpu] " in scopeline("report", kineto, "--view", "mxnet").stdout


def test_an_unknown_category_lists_those_of_the_file(trace):
    message = error_of("report", trace, "--category", "kernel")
    assert message == "unknown category 'kernel'; choose from 'blas', 'io', 'op', 'user'"


@pytest.mark.parametrize("view", ["timeline", "flat", "turbo", "paddle", "mxnet"])
def test_top_keeps_the_largest_rows_and_says_how_to_see_the_rest(printed, tmp_path, view):
    path = write_trace(tmp_path / "t.json", [event(f"n{n}_", 100 * n, n + 1) for n in range(70)])
    text = printed(path, "--view", view, "--top", 2)
    assert [n for n in range(70) if f"n{n}_" in text] == [68, 69]
    assert "68 more" in text
    assert "--top 0" in text
    assert printed(path, "--view", view, "--top", 0).count("_") == 70
    by_default = 50 if view in ("timeline", "flat") else 70
    assert printed(path, "--view", view).count("_") == by_default


def test_top_keeps_the_largest_layers(printed, tmp_path):
    layers = [("model", 0, 100), ("first", 1, 40), ("tiny", 2, 1), ("second", 50, 30)]
    path = write_trace(tmp_path / "t.json", [event(*one, cat="module,Block") for one in layers])
    text = printed(path, "--view", "layers", "--top", 3)
    assert ("second" in text, "tiny" in text) == (True, False)


def test_files_and_folders_are_merged(trace, tmp_path):
    (tmp_path / "runs").mkdir()
    copies = [shutil.copy(trace, tmp_path / "runs" / f"{n}.json") for n in range(2)]
    assert totals(*copies)[0] == totals(tmp_path / "runs")[0] == ("step", 20_000)
    assert totals(trace, "--file", copies[0])[0] == ("step", 20_000)


def test_the_defaults_of_the_mxnet_script(mxnet):
    spelled_out = "--file", "profile.json", "--op", "all", "--iterations", 0
    full = scopeline("report", "--view", "mxnet", *spelled_out, cwd=mxnet.parent).stdout
    assert scopeline("report", "--view", "mxnet", cwd=mxnet.parent).stdout == full
    assert full.endswith("\n\nTotal OP Time: 20.00000000 ms\n")


def test_iterations(mxnet):
    options = "--view", "mxnet", "--file", mxnet, "--op", "relu", "--iterations", 4
    assert scopeline("report", *options).stdout == (
        "Time of relu:\nrelu  2.5 ms \t1.25 ms/call \t2 calls \t0.5 calls/iter \t12.50 %\n"
    )
    assert report(*options)["rows"][0]["calls_per_iteration"] == 0.5
    assert "use mxnet" in error_of("report", mxnet, "--iterations", 4)


def test_the_expected_values_of_other_tools_traces(table_of):
    expected = strict_json(shared_file("traces/expected.json").read_text())
    for name, entry in expected.items():
        table = table_of(shared_file(f"traces/{name}"), "--view", "flat")
        rows = {row["name"]: row for row in table["rows"] if row["device"] == "cpu"}
        rows = {row["name"]: row for row in table["rows"]} | rows
        for wanted in entry["rows"]:
            row = rows[wanted.pop("name")]
            found = {key: row[key] for key in wanted}
            assert found["calls"] == wanted["calls"]
            assert found == pytest.approx(wanted, rel=1e-4, abs=wanted["calls"]), name


def test_every_sample_gives_every_view_or_a_clear_message():
    read = 0
    for path in sorted(shared_file("traces").glob("*/*")):
        try:
            data = load(path)._data
        except ValueError:
            assert error_of("report", path).startswith(f"{path}: ")
            continue
        read += 1
        for name, view in VIEWS.items():
            assert view.text(data, Request()).endswith("\n")
            table = strict_json("".join(as_json(view.table(data, Request()), name, [])))
            assert all(list(row) == table["columns"] for row in table["rows"]), (path, name)
    assert read > 30
