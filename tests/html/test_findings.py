"""The first screen, and the way from a finding to its evidence."""

import json

import pytest

from scopeline import Profiler, load
from scopeline._model.finding import Finding
from scopeline._report.html import sections
from scopeline._report.html.profile_page import profile_page
from scopeline._report.views.findings import Diagnosis
from support.browser import cells_in, details_of, is_on_screen
from support.figures import SECOND, figure, file_with, profile_with
from support.made_jobs import stack
from support.made_ranks import record_ranks
from support.traces import read_bytes

MS = 1_000_000
LAPTOP = {"width": 1280, "height": 720}


@pytest.fixture
def plant(monkeypatch):
    """Findings by kind and place. Their rules have tests of their own."""

    def plant_findings(*places):
        usual = {"rank": None, "step": None, "cost_ns": 1, "percent": 12.0, "remedy": "Mend it."}
        found = [
            Finding(kind=kind, where=where, text=f"Cause: <b>{where}", **usual)
            for kind, where in places
        ]
        monkeypatch.setattr(sections, "diagnosis_of", lambda *_: Diagnosis([], found, "", True, []))

    return plant_findings


def follow(page, number):
    page.click(f"#findings button[value='{number}']")


def test_the_first_screen_says_what_is_slow_and_what_to_try(show, clock):
    with Profiler() as profiler:
        for step in range(30):
            clock.call("work", (3000 if step == 17 else 100) * MS)
            profiler.step()
    (stall,) = profiler.profile.findings()
    page = show(profiler.profile, viewport=LAPTOP)
    words = f"49% {stall.text} Try: {stall.remedy} Show the evidence"
    assert page.text_content("#findings li").split() == words.split()
    assert all(is_on_screen(page, part) for part in ("#findings li", ".leaders li"))
    follow(page, 1)
    assert page.locator(".evidence td").first.all_text_contents() == ["step 17"]
    assert is_on_screen(page, ".evidence")


def test_a_layer_is_shown_in_its_row_or_else_in_the_tree(show, gpt, plant):
    plant(("layer", "GPT"), ("layer", "GPT.h.1.mlp"), ("gc", "gc"), ("hang", "all ranks"))
    page = show(gpt, viewport=LAPTOP)
    follow(page, 1)
    assert page.locator("#layers .evidence .path").all_text_contents() == ["GPT"]
    follow(page, 2)
    assert (page.text_content("#details .where"), details_of(page)["name"]) == (
        "GPT / h.1 / ",
        "mlp",
    )
    assert is_on_screen(page, "#details")
    assert page.locator("#findings button").count() == 2  # this page has nothing on the others
    assert page.text_content("#findings summary") == "1 smaller finding"
    assert page.locator("#findings li b b").count() == 0


def test_a_function_is_marked_and_scrolled_to(show, plant):
    samples = [figure(stack(f"f{at}:{at}"), (99 - at) * MS, "_steps") for at in range(1, 61)]
    plant(("function", "outer > f50 (train.py:50)"), ("input", "f5 (train.py:99)"))
    page = show(profile_with({"step": (4 * SECOND, samples)}), viewport=LAPTOP)
    for number, function in (1, "f50 (train.py:50)"), (2, "f5 (train.py:5)"):
        follow(page, number)
        assert page.locator(".evidence td:first-child").all_text_contents() == [function]
        assert is_on_screen(page, ".evidence")
    page.click(".evidence")
    assert is_on_screen(page, "#details")


def test_time_outside_scopes_leads_to_its_own_functions(show):
    inside = [figure(stack(f"f{at}:{at}"), 30 * MS, "_steps") for at in range(1, 31)]
    outside = [figure(stack("wait:99"), 20 * MS, "_steps")]
    saved = json.loads(file_with({"step": (SECOND, inside), "(untracked)": (0, outside)}))
    saved["scopeline"]["threads"][0]["tracked_ns"] = SECOND
    saved["scopeline"]["entries"][0]["measure"]["self_ns"] = SECOND
    page = show(read_bytes(json.dumps(saved).encode()), viewport=LAPTOP)
    page.click("#outside button")
    assert page.locator(".evidence td:first-child").all_text_contents() == ["wait (train.py:99)"]
    assert is_on_screen(page, ".evidence")


def test_a_long_start_up_is_owned_up_to(show, clock, tmp_path):
    with Profiler() as profiler:
        for _ in range(8):
            clock.call("work", 10 * MS)
            profiler.step()
    assert show(profiler.profile).locator("#start-up").count() == 0
    profiler.profile.save(tmp_path / "run.json")
    saved = json.loads((tmp_path / "run.json").read_text())
    saved["scopeline"]["step_series"][0]["start_up_ns"] = 50 * MS
    (tmp_path / "run.json").write_text(json.dumps(saved))
    page = show(load(tmp_path / "run.json"), viewport=LAPTOP)
    assert "These include start-up, which took 50.0ms." in page.text_content("#start-up")
    page.click("#start-up button")
    assert is_on_screen(page, "#per-step")


def test_growing_memory_is_drawn(show, clock, plant, tmp_path):
    with Profiler() as profiler:
        for _ in range(8):
            clock.call("work", MS)
            profiler.step()
    profiler.profile.save(tmp_path / "run.json")
    saved = json.loads((tmp_path / "run.json").read_text())
    for at, segment in enumerate(saved["scopeline"]["step_series"][0]["segments"], 1):
        segment["resident_bytes"] = at * 10**9
    (tmp_path / "run.json").write_text(json.dumps(saved))
    plant(("memory_growth", "memory"))
    page = show(load(tmp_path / "run.json"), viewport=LAPTOP)
    follow(page, 1)
    assert page.locator("#resident .point").last.get_attribute("title") == "step 7: 8GB"
    assert is_on_screen(page, "#resident")


def test_ranks_with_no_straggler_say_so_at_the_top(show, clock, tmp_path):
    profile = record_ranks(clock, tmp_path / "job", 3, 6, lambda rank, step: [{"train": 20}])
    page = show(profile, viewport=LAPTOP)
    assert "busiest" not in page.text_content("#headline")  # each rank has one thread
    assert "None of the 3 ranks stands out as a straggler." in page.text_content("#ranks-verdict")
    assert is_on_screen(page, "#ranks-verdict")
    page.click("#ranks-verdict button")
    assert is_on_screen(page, "#ranks")


def test_two_recordings_are_told_apart(visit, show, clock, tmp_path):
    files = [tmp_path / "slow.json", tmp_path / "quick.json"]
    for file, time in zip(files, (30, 10), strict=True):
        with Profiler() as profiler:
            for step in range(4):
                clock.call("work", time * MS + step)
                profiler.step()
        profiler.profile.save(file)
    both = load(files)
    (tmp_path / "both.html").write_text(profile_page(both._data, sources=list(map(str, files))))
    for page, labels in (
        (visit(tmp_path / "both.html"), ["slow.json", "quick.json"]),
        (show(both), ["recording 1", "recording 2"]),
    ):
        rows = [(row[0], row[2]) for row in cells_in(page, "#steps > .scroller")]
        assert rows == list(zip(labels, ("30.0ms", "10.0ms"), strict=True))
        assert page.locator("#steps figcaption span").all_text_contents() == labels
        assert [row[1] for row in cells_in(page, "#slowest")] == [*labels[:1] * 4, labels[1]]
        lanes = page.locator(".track button").all_text_contents()
        assert lanes == [f"{label}, MainThread" for label in labels]
