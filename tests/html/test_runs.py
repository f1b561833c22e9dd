"""The sections for steps, ranks and a process that did not stop."""

import json
import signal

from scopeline import Profiler, load
from support.browser import cells_in, fits_width
from support.checks import run_python
from support.made_ranks import record_ranks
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
    assert page.text_content("#findings").count("The straggler is rank 2") == 1
    assert page.text_content("#ranks-by-scope .straggler") == "rank 2"
    assert cells_in(page, ".heat") == [
        ["all_reduce", "60.0us", "60.0us", "60.0us", "10.0us", "60.0us"],
        ["work", *["30.0us"] * 5],
        ["<img src=x>", "10.0us", "10.0us", "10.0us", "60.0us", "10.0us"],
        ["log", "0ns", "1.00us", "-", "-", "-"],
        ["(untracked)", *["0ns"] * 5],
    ]
    coloured = page.eval_on_selector_all(
        ".heat td[style]",
        """cells => cells.filter(cell => !getComputedStyle(cell).backgroundColor.endsWith(" 0)"))
            .map(cell => [cell.className, cell.title])""",
    )
    assert coloured == [
        ["faster", "rank 2: 10.0us"],
        ["slower", "rank 2: 60.0us"],
        ["slower", "rank 0: 1.00us"],
    ]
    assert page.locator("img, #steps").count() == 0


def test_of_many_ranks_the_heat_map_keeps_the_straggler(show):
    page = show(job(300, slow=201), viewport={"width": 340, "height": 700})
    assert page.locator(".heat .rank").count() == 64
    assert page.text_content("#ranks-by-scope .straggler") == "201"
    assert "64 of 300 ranks" in page.text_content("#ranks")
    assert fits_width(page)


def colours(page, table):
    """The titles of the cells that are deep orange."""
    cells = page.eval_on_selector_all(
        f"{table} .slower",
        "cells => cells.map(one => [one.title, parseInt(one.style.getPropertyValue('--heat'))])",
    )
    return [title for title, heat in cells if heat > 50]


def test_ranks_by_steps_with_time_outside_scopes(show, clock, tmp_path):
    def work(rank, step):
        return [{"train": 20, None: 30 * (rank == 7 and step >= 2)}]

    page = show(record_ranks(clock, tmp_path / "job", 8, 6, work))
    expected = [f"rank 7, step {step}: 50.0ms of work" for step in range(2, 6)]
    assert colours(page, "#ranks-by-step") == expected
    assert colours(page, "#ranks-by-scope") == ["rank 7: 120ms"]
    assert page.text_content("#ranks-by-step .straggler") == "rank 7"
    assert "rank 7" in page.text_content("#steps figcaption")
    page.click("#findings button")
    assert page.locator("#ranks").bounding_box()["y"] < page.viewport_size["height"]


def test_one_stall_in_a_long_run_is_drawn_at_its_height(show, clock, tmp_path):
    def work(rank, step):
        return [{"train": 400 if (rank, step) == (7, 1234) else 1}]

    profile = record_ranks(clock, tmp_path / "job", 8, 3000, work, transfer=0)
    page = show(profile, viewport={"width": 390, "height": 700})
    (title,) = colours(page, "#ranks-by-step")
    assert (title[:7], title[-23:]) == ("rank 7,", "and 400ms in step 1,234")
    assert page.locator("#steps .point[title='step 1,234: 400ms']").count() == 6
    slowest = [row[0] for row in cells_in(page, "#slowest")]
    assert (slowest[0], sum("1,234" in name for name in slowest)) == ("step 1,234, rank 7", 1)
    assert fits_width(page)


def test_the_step_in_which_a_job_hung(show, clock, tmp_path):
    record_ranks(clock, tmp_path / "job", 2, 5, lambda rank, step: [{"train": 20}])
    for rank in 0, 1:
        (file,) = (tmp_path / "job").glob(f"*-rank{rank}-*")
        saved = json.loads(file.read_text())
        own = saved["scopeline"]
        own["processes"][0] |= {"incomplete": True, "idle_ns": 40_000 * MS}
        own["processes"][0]["unix_start_ns"] += rank * 2000 * MS
        group = {"name": "0", "entered": 6 - rank, "awaited": 6 * (1 - rank)}
        stack = {"stack": "waiting\n=<b>\ttrain.py\t3", "stack_age_ns": 40_000 * MS}
        own["standings"] = [
            {"last_step": 4, "since_step_ns": 40_000 * MS, "groups": [group], **stack}
        ]
        file.write_text(json.dumps(saved))
    page = show(load(list((tmp_path / "job").iterdir())))
    assert colours(page, "#ranks-by-step") == ["rank 1, step 5: stuck"]
    assert page.locator("#steps .point[title^='step 5, which has not ended: 40.0s']").count() == 2
    assert "<b> (train.py:3)" in page.text_content(".stands")
    assert [row[-1] == "0ns" for row in cells_in(page, "#open")] == [False, True]


def test_a_job_that_was_killed_before_its_second_checkpoint(show, tmp_path):
    source = f"""
        import os
        from scopeline import Profiler, scope

        with Profiler(output={str(tmp_path / "job")!r}), scope("train"):
            os.kill(os.getpid(), 9)
    """
    run_python(source, returncode=-signal.SIGKILL)
    assert "by the last checkpoint" in show(load(tmp_path / "job")).text_content(".empty h2")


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
