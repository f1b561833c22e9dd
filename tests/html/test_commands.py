"""The ways to ask for a page."""

import gzip

import pytest

from support.browser import cells_in, names_in, payload_of
from support.checks import run_python
from support.command import Terminal, error_of, event, scopeline, write_trace


@pytest.fixture
def saved(profile, tmp_path):
    profile.save(tmp_path / "run.json")
    return tmp_path / "run.json"


def test_every_way_gives_the_same_figures(profile, saved, tmp_path):
    printed = scopeline("report", saved, "--format", "html").stdout
    scopeline("export", saved, "-o", tmp_path / "exported.html")
    profile.save(tmp_path / "saved.HTM.gz")
    assert (tmp_path / "exported.html").read_text() == printed
    unpacked = gzip.decompress((tmp_path / "saved.HTM.gz").read_bytes()).decode()
    assert payload_of(unpacked) == payload_of(printed)
    assert str(tmp_path) not in printed


def test_options_choose_the_rows_and_their_first_order(visit, saved, tmp_path):
    options = "--op", "t", "--view", "flat", "--sort", "self"
    scopeline("report", saved, *options, "-o", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert names_in(page) == ["softmax", "step", "attention"]
    assert 'contain "t"' in page.text_content(".filters")


def test_a_time_range_has_only_its_own_calls(saved):
    html = scopeline("export", saved, "--end", "15ms", "--format", "html").stdout
    assert [row["total"] for row in payload_of(html)["trees"][0]["paths"]] == [15_000_000]


@pytest.mark.parametrize("option", [["--view", "turbo"], ["--threads"]])
def test_options_that_a_page_would_ignore_are_refused(saved, option):
    assert option[0] in error_of("report", saved, "--format", "html", *option, returncode=2)


def test_a_terminal_is_spared_the_page(saved):
    for command in ["report", saved], ["diff", saved, saved], ["bench"]:
        assert "give -o FILE" in Terminal(*command, "--format", "html").text()


def test_with_profiling_off_the_page_says_so(tmp_path):
    source = f"""
        from scopeline import Profiler
        Profiler().start().stop().save({str(tmp_path / "off.html")!r})
    """
    run_python(source, env={"SCOPELINE": "0"})
    assert "Profiling was off" in (tmp_path / "off.html").read_text()


def test_bench_writes_a_page(visit, tmp_path):
    sizes = "--layer", "ffn", "--hidden", 64, "--batch", 1, "--seq-len", "2,4", "--threads", 1
    html = scopeline("bench", *sizes, "--seconds", 0.02, "--format", "html").stdout
    (tmp_path / "sweep.html").write_text(html)
    page = visit(tmp_path / "sweep.html")
    assert page.locator("#curves .plot .point").count() == 2
    assert page.locator("#breakdowns .frame:has-text('gemm0')").count() == 2


def test_diff_writes_a_page(visit, tmp_path):
    for side, length in ("old", 100), ("new", 150):
        (tmp_path / side).mkdir()
        for run in range(3):
            write_trace(tmp_path / side / f"{run}.json", [event("gemm", 0, length + run)])
    scopeline("diff", tmp_path / "old", tmp_path / "new", "-o", tmp_path / "diff.html")
    whole, row = cells_in(visit(tmp_path / "diff.html"), "#changes")
    assert whole[:3] == ["(whole)", "+50%", "slower"]
    assert row[:5] == ["gemm", "+50%", "slower", "101us", "151us"]
