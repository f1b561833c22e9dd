"""Notebooks, run in a real kernel."""

import json
import subprocess
import sys

import pytest

from support.browser import details_of, names_in

nbformat = pytest.importorskip("nbformat")

CELLS = {
    "load": "%load_ext scopeline\nfrom scopeline import Profiler, perf_guard, scope",
    "magic": (
        "%%scopeline kept --events 100 --shapes --memory\n"
        "with perf_guard('outer'), scope('\"></iframe><img src=x>'):\n"
        "    answer = sum(range(100_000)) and 6\n"
        "print('{answer}')\n"
        "answer * 7"
    ),
    "after": "answer, kept['outer'].calls, _",
    "displayed": "kept",
    "failing": "%%scopeline\nwith scope('doomed'):\n    1 / 0",
    "silenced": "%%scopeline\n%env\n7;",
    "bad option": "%%scopeline --device tpu\nran = True",
    "bad name": "%%scopeline 1st\nran = True",
    "bad syntax": "%%scopeline\nran = True\nwith:",
    "at the end": "with perf_guard('alone'):\n    print('ran' in globals())",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    pytest.importorskip("nbclient")
    folder = tmp_path_factory.mktemp("notebook")
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS.values()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "cells.ipynb")
    script = (
        "import json, nbclient, nbformat\n"
        "notebook = nbformat.read('cells.ipynb', 4)\n"
        "print(json.dumps(nbclient.execute(notebook, allow_errors=True, timeout=120)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder, timeout=240)
    ran = json.loads(printed)["cells"]
    return {name: cell["outputs"] for name, cell in zip(CELLS, ran, strict=True)}


def kinds(outputs):
    return [output["output_type"] for output in outputs]


def test_the_magic_runs_a_cell_as_it_would_run_alone(outputs):
    assert kinds(outputs["magic"]) == ["stream", "display_data", "execute_result"]
    assert outputs["magic"][0]["text"] == "{answer}\n"
    assert outputs["after"][0]["data"]["text/plain"] == "(6, 1, 42)"
    assert kinds(outputs["silenced"]) == ["display_data"]


def test_an_error_stops_the_notebook_and_still_shows_the_report(outputs):
    report, error = outputs["failing"]
    assert "doomed" in report["data"]["text/html"]
    assert error["ename"] == "ZeroDivisionError"


def test_bad_input_runs_nothing_and_leaves_nothing_recording(outputs):
    assert "unknown device 'tpu'" in outputs["bad option"][0]["text"]
    assert "'1st' cannot be the name" in outputs["bad name"][0]["text"]
    assert outputs["bad syntax"][0]["ename"] == "SyntaxError"
    printed = {output["name"]: output["text"] for output in outputs["at the end"]}
    assert printed["stdout"] == "False\n"
    assert printed["stderr"].startswith("alone Time line")


def test_two_reports_work_side_by_side_and_leave_the_page_alone(outputs, visit, tmp_path):
    first, second = outputs["magic"][1], outputs["displayed"][0]
    page = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,><h1>Notes</h1>"
    page += first["data"]["text/html"] + second["data"]["text/html"] + "<p id=end>"
    (tmp_path / "notebook.html").write_text(page)
    notebook = visit(tmp_path / "notebook.html", ready="#end")
    reports = notebook.frames[1:]
    for report in reports:
        report.wait_for_selector("body[data-ready-ms]")
        assert names_in(report) == ["outer", '"></iframe><img src=x>']

    reports[0].click("#table-body >> text=outer")
    assert [details_of(report)["name"] == "outer" for report in reports] == [True, False]
    assert reports[0].evaluate("origin") == "null"  # so it has no way into the page around it
    assert notebook.locator("style, script, img").count() == 0
    assert "Time line" in notebook.text_content("pre")


def test_ipython_in_a_terminal_prints_text(tmp_path):
    cell = "%%scopeline\\nfrom scopeline import scope\\nwith scope('typed'): pass"
    command = [sys.executable, "-m", "IPython", "--ext", "scopeline", "--ipython-dir", tmp_path]
    printed = subprocess.check_output(
        [*command, "-c", f'get_ipython().run_cell("{cell}");'], text=True, timeout=120
    )
    assert "\ntyped " in printed
