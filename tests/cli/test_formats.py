"""Every view, in every format, on every source."""

import csv
import io
import json

import pytest

from scopeline import Profiler, Row, load, scope
from scopeline._model.table import Table
from scopeline._report.render.as_csv import as_csv
from support.command import event, report, scopeline, write_trace

VIEWS = ["timeline", "flat", "turbo", "paddle", "mxnet", "gpu"]
HOSTILE = ["=1+1", " @SUM(A1)", "-2", "+3", "\t=4", 'a,"b"\r\nc', "\x1b[2J", "\u202egnp", "\ud800"]


@pytest.fixture
def csv_rows(printed):
    def read(*arguments):
        return list(
            csv.DictReader(io.StringIO(printed(*arguments, "--format", "csv")), strict=True)
        )

    return read


@pytest.fixture
def saved(clock, tmp_path):
    with Profiler() as profiler, scope("step"):
        clock.call("gemm", 1500)
    profiler.profile.save(tmp_path / "saved.json.gz")
    return tmp_path / "saved.json.gz"


@pytest.mark.parametrize("source", ["saved", "kineto", "mxnet"])
@pytest.mark.parametrize("view", VIEWS)
def test_the_formats_and_python_agree(printed, table_of, csv_rows, request, source, view):
    path = request.getfixturevalue(source)
    assert printed(path, "--view", view) == load(path).report(view)

    table = table_of(path, "--view", view)
    assert list(table) == ["view", "columns", "rows", "warnings"]
    assert table["view"] == view
    assert bool(table["rows"]) == (view != "gpu" or source == "kineto")
    for row, line in zip(table["rows"], csv_rows(path, "--view", view), strict=True):
        assert list(row) == table["columns"]
        for key in row.keys() - {"parts", "gpu"}:
            assert line[key] == ("" if row[key] is None else str(row[key]))


@pytest.mark.parametrize(("view", "by"), [("timeline", "path"), ("flat", "name")])
def test_json_holds_the_fields_of_each_row(table_of, kineto, view, by):
    table = table_of(kineto, "--view", view)
    assert table["columns"] == [key for key in Row.__slots__ if not key.startswith("_")]
    for cells, row in zip(table["rows"], load(kineto).rows(by), strict=True):
        assert tuple(cells.pop("parts")) == row.parts
        assert cells.pop("gpu") == (row.gpu and row.gpu.__getstate__())
        assert cells == {key: getattr(row, key) for key in cells}


def test_csv_spreads_the_gpu_times_over_columns(csv_rows, kineto):
    (row,) = csv_rows(kineto, "--view", "flat", "--op", "aten::mm")
    assert (row["gpu_ns"], row["gpu_calls"], row["gpu_max_ns"]) == ("250000", "2", "150000")
    assert json.loads(row["parts"]) == ["aten::mm"]


@pytest.mark.parametrize("view", VIEWS[:-1])
def test_json_and_csv_hold_all_rows(table_of, csv_rows, tmp_path, view):
    path = write_trace(tmp_path / "t.json", [event(f"n{n}", 100 * n, n + 1) for n in range(70)])
    assert len(table_of(path, "--view", view, "--top", 3)["rows"]) == 70
    assert len(csv_rows(path, "--view", view)) == 70


@pytest.fixture
def hostile(tmp_path):
    events = [event(name, 100 * at, 50 - at) for at, name in enumerate(HOSTILE)]
    return write_trace(tmp_path / "hostile.json", events)


def test_names_are_exact_in_json(hostile):
    assert [row["name"] for row in report(hostile)["rows"]] == HOSTILE


def test_names_are_no_formulas_in_csv(csv_rows, hostile):
    assert [row["name"] for row in csv_rows(hostile)] == [
        *("'=1+1", "' @SUM(A1)", "'-2", "'+3", "\\t=4"),
        *('a,"b"\\r\\nc', "\\x1b[2J", "\\u202egnp", "\\ud800"),
    ]


def test_nor_are_headings():
    assert list(as_csv(Table({"=1+1": int, "a\n\x1b": int}, []))) == ["'=1+1,a\\n\\x1b\n"]


@pytest.mark.parametrize("view", VIEWS[:-1])
@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_no_name_can_act_on_a_terminal(printed, hostile, view, format):
    output = printed(hostile, "--view", view, "--format", format)
    assert output.replace("\n", "").replace("\t", "").isprintable()
    assert "\ufffd" not in output  # which the capture makes of bytes that are not UTF-8


@pytest.mark.parametrize(
    ("name", "start"), [("r.json", '{"view"'), ("r.CSV", "path,"), ("r.txt", "profile Time")]
)
def test_the_output_suffix_chooses_the_format(trace, tmp_path, name, start):
    assert scopeline("report", trace, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text().startswith(start)
    scopeline("report", trace, "-o", tmp_path / name, "--format", "text")
    assert (tmp_path / name).read_text().startswith("profile Time")
