"""The sections for steps, ranks and a process that did not stop."""

import signal

from scopeline import Profiler, load
from support.browser import cells_in, fits_width
from support.checks import run_python
from support.traces import read_bytes, trace, x

MS = 1_000_000


def job(ranks, slow):
    """The slow rank loads for 60 us instead of 10, and the others wait for it."""

    def file(rank):
        loading = 60 if rank == slow else 10
        events = x("<img src=x>", 0, loading), x("all_reduce", loading, 70 - loading)
        only_first = [x("log", 100, 1)] * (rank == 0)
        return trace(*events, x("work", 70, 30), *only_first, distributedInfo={"rank": rank})

    return read_bytes(*map(file, range(ranks)))


def test_steps_have_their_figures_a_curve_and_a_way_to_the_slowest(show, clock):
    with Profiler() as profiler:
        for step in range(10):
            clock.call("work", (50 if step == 7 else 10) * MS)
            profiler.step(samples=14)
    page = show(profiler.profile)
    summary = cells_in(page, "#steps > .scroller")[0]
    assert (summary[1:3], summary[6:8]) == (["10", "14.0ms"], ["50.0ms", "1,000"])
    assert cells_in(page, "#per-step") == [
        ["work", "14.0ms", "100.0%"],
        ["(untracked)", "0ns", "0.0%"],
    ]
    points = sorted(
        page.locator("#steps .plot .point").all(), key=lambda at: at.bounding_box()["y"]
    )
    assert (len(points), points[0].get_attribute("title")) == (10, "step 7: 50.0ms")

    page.click("#slowest tbody button")
    page.wait_for_selector("#range:text-is('Showing 55.0ms from 67.5ms.')")


def test_the_heat_map_shows_who_is_slow_and_where(show):
    page = show(job(4, slow=2))
    assert "The straggler is rank 2" in page.text_content(".findings")
    assert page.text_content(".heat .straggler") == "rank 2"
    assert cells_in(page, ".heat") == [
        ["all_reduce", "60.0us", "60.0us", "60.0us", "10.0us", "60.0us"],
        ["work", *["30.0us"] * 5],
        ["<img src=x>", "10.0us", "10.0us", "10.0us", "60.0us", "10.0us"],
        ["log", "1.00us", "1.00us", "-", "-", "-"],
    ]
    coloured = page.eval_on_selector_all(
        ".heat td[style]",
        """cells => cells.filter(cell => !getComputedStyle(cell).backgroundColor.endsWith(" 0)"))
            .map(cell => [cell.className, cell.title])""",
    )
    assert coloured == [["faster", "rank 2: 10.0us"], ["slower", "rank 2: 60.0us"]]
    assert page.locator("img, #steps").count() == 0


def test_of_many_ranks_the_heat_map_keeps_the_straggler(show):
    page = show(job(300, slow=201), viewport={"width": 340, "height": 700})
    assert page.locator(".heat .rank").count() == 64
    assert page.text_content(".heat .straggler") == "201"
    assert "64 of 300 ranks" in page.text_content("#ranks")
    assert fits_width(page)


def test_a_killed_process_shows_where_it_stood(show, tmp_path):
    source = f"""
        import os, time
        from scopeline import Profiler, load, scope

        def is_checkpointed():
            try:
                return "train/hang" in load({str(tmp_path / "job")!r})
            except ValueError:
                return False

        with Profiler(output={str(tmp_path / "job")!r}, interval=0.01), scope("train"):
            with scope("hang"):
                while not is_checkpointed():
                    time.sleep(0.01)
                os.kill(os.getpid(), 9)
    """
    run_python(source, returncode=-signal.SIGKILL)
    profile = load(tmp_path / "job")
    page = show(profile)
    assert [row[0].partition("MainThread: ")[2] for row in cells_in(page, "#open")] == [
        "train/hang"
    ]
    assert profile.warnings[0] in page.text_content(".warnings")
