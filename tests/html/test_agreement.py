"""The page says what the text says: the same headings, figures and caveats."""

import re
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pytest

from scopeline import Profiler, load, operator
from scopeline._model import records
from scopeline._model.selection import make_query
from scopeline._report import formatting
from support.browser import details_of, selected_row, table_of
from support.checks import shared_file
from support.figures import SECOND, TRAINING, figure, profile_with
from support.traces import kernel, launch, read_bytes, trace, x

GPU_SCOPES = Path(__file__).parents[1] / "traces/fixtures/version_1.json"


def job():
    def file(rank):
        events = []
        for step in range(9):
            start, work = 1000 * step, 300 + 400 * (rank == 1) + step
            events += [x(f"ProfilerStep#{step}", start, 900 + step), x("work", start, work)]
            events += [launch(start + 1, step), kernel("gemm", start + 9, 50, correlation=step)]
            events.append(x("all_reduce", start + work, 800 - work))
        return trace(*events, distributedInfo={"rank": rank})

    return read_bytes(*map(file, range(3)))


def model():
    torch = pytest.importorskip("torch")
    from scopeline.torch import observe

    net = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
    with Profiler(memory=True) as profiler, observe(net):
        net(torch.ones(2, 4)).sum().backward()
    return profiler.profile


def text_tables(text):
    """{first heading: [{heading: cell}]}"""
    tables = {}
    for block in text.split("\n\n"):
        lines = (re.sub(r"(?<=\S)[*<]?( +#+)?$", "", line) for line in block.splitlines())
        headings, *rows = (re.split(" {2,}", line.strip()) for line in lines)
        tables[headings[0]] = [dict(zip(headings, row, strict=False)) for row in rows]
    return tables


def page_tables(page, selector):
    return page.eval_on_selector_all(
        f"{selector} table:not(.heat)",
        "all => all.map(t => [...t.rows].map(r => [...r.cells].map(c => c.textContent.trim())))",
    )


@pytest.mark.parametrize(
    ("make", "view", "selector"),
    [
        (job, "steps", "#steps"),
        (job, "ranks", "#ranks"),
        (job, "gpu", "#devices"),
        (job, "kernels", "#launches"),
        (lambda: load(GPU_SCOPES), "gpu", "#devices"),
        (model, "layers", ":is(#layers, #classes)"),
        (model, "memory", ":is(#tensors, #memory)"),
        (lambda: profile_with(TRAINING), "counts", "#counts"),
    ],
)
def test_each_table_and_its_notes_are_those_of_the_text(show, make, view, selector):
    profile = make()
    text, page = profile.report(view, width=1000), show(profile)
    tables = page_tables(page, selector)
    assert tables
    for headings, *rows in tables:
        for cells, line in zip(rows, text_tables(text)[headings[0]], strict=True):
            shown = dict(zip(headings, cells, strict=True))
            assert {key: shown.get(key, "-") for key in line} == line
    notes = text.split("\n\n")[-1].splitlines()
    for note in (note for note in notes if not note.startswith("Warning: ")):
        assert note in " ".join(page.locator(selector).all_text_contents())


def test_the_tree_has_the_figures_of_the_time_line(show, profile):
    page = show(profile)
    page.click("#unfold")
    *lines, _ = text_tables(profile.report(width=1000).partition("\n")[2])["scope"]
    expected = [[line.pop("scope").rpartition("/")[2], *line.values()] for line in lines]
    assert table_of(page) == expected


def test_a_launch_bound_scope_is_called_so_in_both(show):
    file = GPU_SCOPES.read_bytes().replace(b'"sum_ns":8000', b'"sum_ns":3000')
    profile = read_bytes(file)
    page = show(profile)
    for text in profile.report(width=1000), page.text_content("body"):
        assert "the scope looks launch-bound" in text
        assert "Tasks overlap" in text
    assert "looks launch-bound" in page.text_content("#leaders-gpu")
    assert "looks launch-bound" in page.get_attribute("#table-body .caveat", "title")


def test_the_gpus_leaders_have_the_shares_of_the_gpu_view(show):
    page = show(load(shared_file("traces/real/kineto_alexnet_sync.json.gz")))
    shares = page.locator("#leaders-kernels b").all_text_contents()
    assert shares[:3] == ["83.8%", "4.0%", "3.1%"]
    assert "GPU 0 busy" in page.text_content("#headline")
    page.click("#leaders-kernels li button")
    assert page.text_content("#table-head .percent") == "% GPU"
    assert selected_row(page)[-1] == details_of(page)["of GPU"] == "83.8%"


def test_time_between_events_is_not_called_busy(show):
    page = show(load(GPU_SCOPES))
    headline = page.text_content("#headline")
    assert "stream time in scopes" in headline
    assert "includes the gaps between kernels" in headline
    not_known = "How busy the device was is not known"
    assert "busy" not in page.inner_text("main").replace(not_known, "")
    assert page.locator("#idle, #gaps, #launches").count() == 0


def test_what_rounds_to_zero_has_no_sign():
    assert [formatting.drift(value) for value in (-0.4, 0.4, -0.6)] == ["0%", "0%", "-1%"]
    assert formatting.percent(-0.01) == "0.0%"


def test_the_selected_scope_has_its_counts_as_text(show):
    figures = [figure("<img src=x>", 3000), figure("x", 1, group="<img src=y>")]
    page = show(profile_with({"step": (2 * SECOND, figures)}))
    assert "<img src=x>: 3,0001,500 per second" in page.text_content("#details")
    assert page.locator("img").count() == 0


def test_records_have_the_fields_that_their_types_declare():
    found = {}

    def visit(value):
        if hasattr(value, "__match_args__"):
            found[type(value).__name__] = set(value.__match_args__)
        for item in value if isinstance(value, list | tuple) else ():
            visit(item)

    with Profiler(shapes=True) as profiler:
        operator(np.zeros)(3)
    query = make_query("path", None)
    for data in (one._data for one in (job(), model(), profiler.profile)):
        visit([data.threads, data.devices(), data.processes(), data.layers(False)])
        visit([data.shapes(), data.operator_calls(), data.memory(), data.placed_events()])
        visit([data.step_series(8), data.scopes_in_steps(query), data.ranks()])
        visit([data.scopes_in_ranks(query), data.standings()])
        visit(data.folded_rows(query, 5))
    assert len(found) > 15
    assert found == {name: set(get_type_hints(getattr(records, name))) for name in found}
