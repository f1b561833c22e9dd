"""The summary, the flame graph, the table and the selected scope, in a browser."""

import asyncio

import pytest

from scopeline import Profiler, scope
from scopeline._native import format_duration
from support.browser import details_of, frame, names_in, table_of
from support.checks import in_thread
from support.traces import kernel, launch, read_events, x

TREE = ["step", "ffn", "gemm", "attention", "softmax", "gemm", "load"]


def width_of(locator):
    return locator.bounding_box()["width"]


def test_the_top_says_where_the_time_went_even_without_scripts(show, profile):
    page = show(profile, java_script_enabled=False, ready="#summary")
    assert page.locator(".facts dd").all_text_contents() == ["200ms", "61", "10.0ms"]
    assert [text.split() for text in page.locator(".leaders li").all_text_contents()] == [
        ["gemm", "140ms", "70.0%"],
        ["softmax", "30.0ms", "15.0%"],
        ["load", "20.0ms", "10.0%"],
    ]


def test_the_top_owns_up_to_more_time_outside_scopes(show, clock):
    with Profiler() as profiler:
        clock.call("work", 1000)
        clock.advance(9000)
    page = show(profiler.profile)
    assert "More than any of these, 9.00us, was outside scopes." in page.text_content(".leaders")
    assert "scopeline run" in page.text_content("#next")


def test_the_table_has_the_figures_of_the_text_report(show, profile):
    lines = [line.split() for line in profile.report().splitlines()[2:9]]
    assert table_of(show(profile)) == [[line[0].split("/")[-1], *line[1:7]] for line in lines]


def test_times_are_spelled_as_in_the_text_report(show):
    times = [0, 1, 999, 1000, 1125, 1375, 9994, 9995, 10_250, 99_949, 99_950, 100_500, 101_500]
    times += [999_499, 999_500, 1_125_000, 999_500_000, 12_250_000_000, 4000 * 10**9]
    page = show(read_events(*(x(str(time), 0, time / 1000, tid=time) for time in times)))
    assert {row[0]: row[2] for row in table_of(page)} == {
        str(time): format_duration(time) for time in times
    }


def test_a_frame_selects_and_then_zooms(show, profile):
    page = show(profile)
    whole = width_of(page.locator("#flame"))
    assert width_of(frame(page, "attention")) == pytest.approx(whole * 50 / 190, abs=1)

    frame(page, "attention").click()
    assert details_of(page)["total"] == "50.0ms"
    assert page.text_content("#table [aria-selected=true] .name") == "attention"
    frame(page, "attention").click()
    assert width_of(frame(page, "softmax")) == pytest.approx(whole * 3 / 5, abs=1)
    assert frame(page, "ffn").count() == 0

    page.click("#flame-reset")
    assert frame(page, "ffn").count() == 1


def test_a_row_brings_its_frame_into_the_picture(show, profile):
    page = show(profile)
    frame(page, "attention").dblclick()
    assert frame(page, "load").count() == 0
    page.click("#table-body >> text=load")
    assert frame(page, "load").get_attribute("aria-selected") == "true"


def test_sorting_orders_siblings_and_folding_hides_children(show, profile):
    page = show(profile)
    assert names_in(page) == TREE
    page.click("#table-head >> text=Scope")
    assert names_in(page) == ["load", "step", "attention", "gemm", "softmax", "ffn", "gemm"]
    page.click("#table-head >> text=Calls")
    assert names_in(page)[0] == "step"
    page.click("#table-head >> text=Calls")
    assert names_in(page)[0] == "load"
    assert page.get_attribute("#table-head .calls", "aria-sort") == "ascending"

    page.click(".row:has-text('attention') .twisty")
    assert "softmax" not in names_in(page)
    page.click("#fold")
    assert names_in(page) == ["load", "step"]
    page.click("#unfold")
    assert sorted(names_in(page)) == sorted(TREE)


def test_search_marks_frames_and_keeps_the_rows_that_lead_to_them(show, profile):
    page = show(profile)
    page.fill("#search", "GEM")
    assert page.text_content("#matches") == "2 paths found"
    assert page.locator(".frame.found span").all_text_contents() == ["gemm", "gemm"]
    assert names_in(page) == ["step", "ffn", "gemm", "attention", "gemm"]
    page.fill("#search", "tion/gem")
    assert names_in(page) == ["step", "attention", "gemm"]
    page.press("#search", "Enter")
    assert details_of(page)["total"] == "20.0ms"
    page.fill("#search", "ffn")
    assert names_in(page) == ["step", "ffn"]
    page.click(".row:has-text('ffn') .twisty")
    assert names_in(page) == ["step", "ffn", "gemm"]
    page.fill("#search", "(.*")
    assert (page.text_content("#matches"), names_in(page)) == ("0 paths found", [])
    page.fill("#search", "")
    assert sorted(names_in(page)) == sorted(TREE)


def test_a_leader_selects_every_scope_of_its_name(show, profile):
    page = show(profile)
    page.click(".leaders >> text=gemm")
    assert (details_of(page)["total"], details_of(page)["calls"]) == ("140ms", "20")
    assert page.locator(".frame[aria-selected=true]").count() == 2
    assert names_in(page) == [row.name for row in profile.rows("name")]
    page.click("#groupings >> text=Tree")
    assert details_of(page)["total"] == "120ms"


def test_the_heaviest_scope_starts_selected_with_its_histogram(show, profile):
    page = show(profile)
    row, shown = profile["step/ffn/gemm"], details_of(page)
    for key in "total", "self", "min", "max", "mean", "std", "p50", "p90", "p99":
        assert shown[key] == format_duration(getattr(row, f"{key}_ns"))
    bars = page.eval_on_selector_all(".histogram i[style]", "bars => bars.map(bar => bar.title)")
    assert bars == ["9 calls from 7.86ms to 8.39ms", "1 call from 46.1ms to 50.3ms"]


def test_the_keyboard_alone_is_enough(show, profile):
    page = show(profile)

    def after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return details_of(page)["name"]

    assert after("/", *"soft", "Enter") == "softmax"
    assert after(*["Backspace"] * 4, *["Tab"] * 3, "ArrowUp") == "attention"
    assert page.evaluate("document.activeElement.id") == "flame"
    assert after("ArrowLeft", "Enter") == "ffn"
    assert frame(page, "attention").count() == 0
    assert after("Escape", "ArrowRight", "ArrowDown") == "softmax"

    assert after(*["Tab"] * 5, "Home", "ArrowDown") == "ffn"
    assert page.evaluate("document.activeElement.id") == "table"
    assert after("ArrowLeft", "ArrowDown") == "attention"
    assert after("End") == "load"


def test_the_switch_shows_host_time_gpu_time_or_kernels(show):
    page = show(
        read_events(
            *(x("mm", 0, 10), launch(1, 1), x("relu", 10, 30), launch(11, 2), x("log", 40, 60)),
            kernel("void at::native::sgemm<4>()", 20, 70, correlation=1),
            kernel("relu_kernel", 90, 5, correlation=2),
        )
    )

    def totals(kind):
        page.click(f"#kinds >> text={kind}")
        return {row[0]: row[2] for row in table_of(page) if row[0] != "cudaLaunchKernel"}

    assert totals("GPU") == {"mm": "70.0us", "relu": "5.00us"}
    assert (details_of(page)["name"], details_of(page)["on host"]) == ("mm", "10.0us")
    assert totals("Host") == {"log": "60.0us", "relu": "30.0us", "mm": "10.0us"}
    assert (details_of(page)["name"], details_of(page)["on GPU"]) == ("mm", "70.0us")
    assert totals("Kernels") == {"sgemm": "70.0us", "relu_kernel": "5.00us"}
    assert page.text_content("#details code") == "void at::native::sgemm<4>()"
    assert "75.0us" in page.text_content("#devices")


def test_tasks_that_outlast_their_creator_keep_their_true_width(show, clock):
    async def work():
        with scope("task"):
            await asyncio.sleep(0)
            clock.advance(100)

    async def main():
        with scope("creator"):
            tasks = [asyncio.create_task(work()) for _ in range(2)]
            clock.advance(30)
        clock.call("other", 300)
        await asyncio.gather(*tasks)

    with Profiler() as profiler:
        in_thread(lambda: asyncio.run(main()))
    page = show(profiler.profile)
    assert profiler.profile["creator/task"].total_ns == 300
    assert width_of(frame(page, "task")) == pytest.approx(width_of(frame(page, "other")), abs=1)
    assert "--own: 10%" in frame(page, "creator").get_attribute("style")
    assert page.locator(".track").count() == 3
