"""The pages of sweeps and comparisons."""

import dataclasses
import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scopeline import scope
from scopeline._report.html.charts import Point, Series, line_chart
from scopeline.bench import Change, Comparison, ScopeTime, Sweep, measure
from scopeline.bench._comparison_page import comparison_page
from scopeline.bench._sweep_page import sweep_page
from support.browser import cells_in, fits_width

MARKUP = '"><img src=x onerror=alert(1)>'
PHONE = {"viewport": {"width": 340, "height": 700}}


@pytest.fixture
def open_text(visit, tmp_path):
    def write_and_visit(html, **settings):
        (tmp_path / "page.html").write_text(html)
        return visit(tmp_path / "page.html", **settings)

    return write_and_visit


@pytest.fixture(scope="module")
def make_sweep():
    """A call takes a microsecond for each token."""
    measured = measure(scope("work")(lambda: None), seconds=0.01)
    shares = {("layer",): 100, ("layer", MARKUP): 75, ("layer", MARKUP, "gemm"): 50}
    shares["layer", "norm"] = 25

    def cell(point):
        time = 1000.0 * point.get("batch", 1) * point.get("seq_len", 1)
        scopes = tuple(ScopeTime(parts, 1, time * at / 100, 0, at) for parts, at in shares.items())
        times = {"median_ns": time, "low_ns": 0.9 * time, "high_ns": 1.1 * time}
        return dataclasses.replace(measured, parameters=point, scopes=scopes, **times)

    def make(**grid):
        points = (dict(zip(grid, at, strict=True)) for at in itertools.product(*grid.values()))
        return Sweep(MARKUP, tuple(map(cell, points)), {}, "", (MARKUP,))

    return make


def test_a_sweep_has_curves_breakdowns_and_a_table_that_sorts(open_text, make_sweep):
    page = open_text(sweep_page(make_sweep(batch=[1, 2], seq_len=[100, 1, 10])))
    assert page.locator(".chart figcaption span").all_text_contents() == ["batch=1", "batch=2"]
    for length, tick in (1, "1.00us"), (10, "10.0us"), (100, "100us"):
        point = page.locator(f".point[title^='batch=1 seq_len={length}:']").bounding_box()
        label = page.locator(f".x:text-is('{length}')").bounding_box()
        line = page.locator(f".y:has(:text-is('{tick}'))").bounding_box()
        assert point["x"] + 5 == pytest.approx(label["x"] + label["width"] / 2, abs=1)
        assert point["y"] + 5 == pytest.approx(line["y"], abs=1.5)

    bars = page.locator(".icicle").first
    whole = bars.bounding_box()["width"]
    assert {
        bar.locator("span").text_content(): round(100 * bar.bounding_box()["width"] / whole)
        for bar in bars.locator(".frame").all()
    } == {MARKUP: 75, "gemm": 50, "norm": 25}

    page.click("#cells >> text=Median")
    medians = [row[2] for row in cells_in(page, "#cells")]
    assert medians == ["200us", "100us", "20.0us", "10.0us", "2.00us", "1.00us"]
    assert page.text_content("h1") == MARKUP
    assert page.locator("img").count() == 0


def test_many_curves_get_several_charts_that_fit_a_phone(open_text, make_sweep):
    sweep = make_sweep(layer=["a", MARKUP], batch=[1, 2, 4, 8], seq_len=range(5, 500, 50))
    page = open_text(sweep_page(sweep), **PHONE)
    assert page.locator(".chart h3").all_text_contents() == ["layer=a", f"layer={MARKUP}"]
    assert page.locator(".plot .point").count() == len(sweep)
    assert fits_width(page)


def test_a_sweep_needs_no_axis_and_no_cell(make_sweep):
    assert 'id="curves"' not in sweep_page(make_sweep(layer=["a", "b"]))
    assert "No cell finished" in sweep_page(make_sweep(layer=[]))


@given(st.lists(st.tuples(st.integers(-5, 10**9), st.floats(1e-3, 1e15) | st.just(0)), min_size=1))
def test_every_point_and_tick_lies_on_its_chart(values):
    series = [Series("", [Point(x, y, "") for x, y in values])]
    chart = line_chart("", series, "x", "y", str, may_log_x=True)
    for axis, points in zip((chart.x, chart.y), zip(*values, strict=True), strict=True):
        places = [axis.at(value) for value in sorted([*points, *axis.ticks])]
        assert axis.ticks
        assert places == sorted(places)
        assert 0 < places[0] <= places[-1] < 100


def change(path, verdict, before, after):
    ratio = after / before if before and after else None
    interval = (0.95 * ratio, 1.05 * ratio) if ratio and verdict != "unknown" else (None, None)
    parts = tuple(filter(None, path.split("/")))
    return Change(parts, "cpu", None, verdict, before, after, 1, 1, ratio, *interval)


def test_a_comparison_is_coloured_and_signed_by_change(open_text):
    changes = (
        change("", "slower", 1000, 1200),
        change("ffn", "slower", 300, 600),
        change(f"ffn/{MARKUP}", "new", None, 100),
        change("ffn/relu", "vanished", 50, None),
        change("attention", "faster", 600, 300),
        change("norm", "unchanged", 100, 101),
    )
    page = open_text(comparison_page(Comparison(changes, "call", "round", (40, 40))))
    assert page.text_content(".lead dd") == "+20%"
    assert [row[:3] for row in cells_in(page, "#changes")][1:] == [
        ["ffn", "+100%", "slower"],
        [f"ffn/{MARKUP}", "", "new"],
        ["ffn/relu", "", "vanished"],
        ["attention", "-50%", "faster"],
        ["norm", "+1.0%", "unchanged"],
    ]
    slower, faster = (page.locator(f"tr:has-text('{n}') i").first for n in ("ffn", "attention"))
    right, left = slower.bounding_box(), faster.bounding_box()
    assert (right["x"], right["width"]) == pytest.approx(
        (left["x"] + left["width"], left["width"]), abs=0.5
    )
    colours = page.eval_on_selector_all(
        "#icicle .frame", "frames => frames.map(frame => getComputedStyle(frame).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) == 4

    page.click("#changes >> text=Change")
    order = [row[2] for row in cells_in(page, "#changes")]
    assert order == ["slower", "slower", "unchanged", "faster", "new", "vanished"]
    assert page.locator("img").count() == 0


def test_a_large_comparison_leads_with_what_moved_and_claims_no_significance(open_text):
    chain = [change("/".join("w" * n), "unknown", 10**6, 2 * 10**6) for n in range(1, 9)]
    rest = [change(f"op{n}", "unknown", 1000, 1000 + math.isqrt(n)) for n in range(600)]
    page = open_text(comparison_page(Comparison((*chain, *rest), "call", "run", (1, 1))), **PHONE)
    assert [row[0] for row in cells_in(page, "#movers")] == ["/".join("w" * 8)]
    assert "108 scopes that moved less" in page.text_content(".thinned")
    assert page.locator("tr.slower:not(.maybe), #icicle").count() == 0
    assert fits_width(page)


def test_a_comparison_without_outermost_scopes_has_no_empty_chart():
    changes = (change("ffn/gemm", "slower", 300, 600),)
    assert 'id="icicle"' not in comparison_page(Comparison(changes, "step", "run", (5, 5)))
