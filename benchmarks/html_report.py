"""The HTML report of a large profile: its size, and how quickly a browser has it ready."""

import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Result, medians, skipped
from scopeline import Profile, Profiler, scope

BLOCKS, OPERATORS, CALLS = 100, 99, 100
ROUNDS = 7
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

# Each is timed until the frame after it has been drawn.
ACTIONS = {
    "unfold": "document.querySelector('#unfold').click()",
    "sort": "document.querySelector('#table-head .self button').click()",
    "search": "search.value = search.value ? '' : 'r_1'; search.dispatchEvent(new Event('input'))",
    "select": "document.querySelector('.frame[aria-selected=false]').click()",
    "group": "document.querySelector('#groupings [aria-pressed=false]').click()",
    "redraw": "document.querySelector('#zoom [value=\"0\"]').click()",
}
TIMED = """async () => {
    const start = performance.now();
    %s;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def large_profile() -> Profile:
    """10,000 paths and 1 million events, whose uneven lengths do not pack well."""
    lengths = random.Random(0)
    names = [f"operator_{number}" for number in range(OPERATORS)]
    with Profiler(events=1_000_000) as profiler:
        for call in range(BLOCKS * CALLS):
            with scope(f"block_{call % BLOCKS}"):
                for name in names:
                    with scope(name):
                        sum(range(int(lengths.lognormvariate(3, 1.2))))
    assert (len(profiler.profile.rows()), profiler.profile.dropped) == (10_000, {})
    return profiler.profile


def in_browser(file: Path, program: str) -> Iterator[Result]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        loads = []
        for _ in range(ROUNDS):
            for context in browser.contexts:
                context.close()
            page = browser.new_page()
            page.goto(file.as_uri())
            loads.append(float(page.get_attribute("body[data-ready-ms]", "data-ready-ms") or "nan"))
        detail = f"Chromium {browser.version}, without a GPU"
        yield Result("Until it is interactive", statistics.median(loads) / 1000, " s", 2, 1, detail)
        timers = {name: partial(page.evaluate, TIMED % code) for name, code in ACTIONS.items()}
        times = medians(timers, ROUNDS)
        detail = ", ".join(f"{name} {value:.0f}" for name, value in times.items())
        yield Result("Its slowest action", max(times.values()), " ms", None, 100, detail)


def run() -> Iterator[Result]:
    profile = large_profile()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "report.html"

        def save() -> float:
            start = time.perf_counter()
            profile.save(file)
            return time.perf_counter() - start

        seconds = medians({"save": save}, rounds=3)["save"]
        size = file.stat().st_size / 1e6
        yield Result("The page of 10,000 paths and 1 million events", size, " MB", 10)
        yield Result("Writing it", seconds, " s")
        if program := shutil.which("chromium"):
            yield from in_browser(file, program)
        else:
            skipped("the browser", "chromium is not on PATH")
