"""What must hold of any page."""

import itertools

import numpy as np
import pytest

from scopeline import Profiler, count, load, scope
from support.browser import details_of, fits_width, names_in, needs_chromium
from support.checks import shared_file
from support.command import scopeline, write_trace
from support.traces import kernel, launch, mark, named, read_events, x

MARKUP = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    '" onmouseover="alert(1)',
    "{{ 7 * 7 }} &amp; ${7}",
    "__proto__",
]


def test_names_stay_text_everywhere(visit, tmp_path):
    events = [x(name, 10 * at, 10) for at, name in enumerate([*MARKUP, "\ud800\n\u202e"])]
    events += [named("thread", MARKUP[0], tid=1), kernel(MARKUP[0], 0, 5)]
    events += [mark("C", MARKUP[0], 0, args={"value": 1})]
    trace = write_trace(tmp_path / "<img src=x>.json", events)
    trace.write_text(trace.read_text()[:-2] + ', {"ph"')  # for a warning with the file's name
    scopeline("report", trace, "-o", tmp_path / "report.html")

    page = visit(tmp_path / "report.html")
    spelled = [*MARKUP, "\\ud800\\n\\u202e"]
    assert sorted(names_in(page)) == sorted(spelled)
    assert sorted(page.locator("#leaders-host .name").all_text_contents()) == sorted(spelled)
    for at, name in enumerate(names_in(page)):
        page.locator(".frame").nth(at).hover()
        page.locator("#table-body .row").nth(at).click()
        assert details_of(page)["name"] == page.text_content("#tooltip b") == name
    assert page.text_content("h1") == trace.name
    assert trace.name in page.text_content(".warnings")
    assert page.text_content("#lanes").count(MARKUP[0]) == 2
    assert page.locator("img, [onmouseover]").count() == 0


def test_an_empty_profile_says_what_to_do(show):
    with Profiler() as profiler:
        pass
    page = show(profiler.profile)
    assert page.text_content(".empty h2") == "No scope ran"
    assert page.locator("#flame, #timeline, #search").count() == 0


def test_a_profile_of_no_time_and_no_events_is_drawn(show, clock):
    with Profiler(events=0) as profiler:
        clock.call("instant")
        with scope("open"):
            snapshot = profiler.snapshot()
    page = show(snapshot)
    assert "no events" in page.text_content("main")
    assert page.locator("#events, #findings, .note:empty:visible").count() == 0
    page.click("#table-body >> text=open")
    assert "1 call had not ended" in page.text_content("#details")
    assert "NaN" not in page.inner_html("main").partition('<script id="payload"')[0]


@pytest.mark.parametrize("name", ["kineto_h100_bert.json.gz", "mxnet_mnist_cpu.json"])
def test_real_traces_fit_a_phone(show, name):
    profile = load(shared_file(f"traces/real/{name}"))
    page = show(profile, viewport={"width": 340, "height": 700})
    page.locator(".leaders li button").nth(1).click()
    assert details_of(page)["name"] == profile.rows("name", sort="self", device="cpu")[1].name
    assert fits_width(page)


def test_long_names_fit_a_phone(show):
    events = [x("w" * 500, 0, 10), named("thread", "t" * 500, tid=1)]
    assert fits_width(show(read_events(*events), viewport={"width": 320, "height": 700}))


def is_within(page, selector):
    boxes = page.eval_on_selector_all(
        selector, "all => all.map(e => e.getBoundingClientRect().toJSON())"
    )
    return bool(boxes) and all(box["right"] <= page.viewport_size["width"] for box in boxes)


def test_on_a_phone_a_name_is_read_with_its_times(show, gpt):
    page = show(gpt, viewport={"width": 390, "height": 700})
    assert is_within(page, "#layers td")
    assert (
        page.eval_on_selector_all(
            "#layers bdi",
            "all => all.filter(e => e.offsetWidth > e.parentNode.clientWidth + 1).length",
        )
        == 0
    )

    nested = [x(f"aten::convolution_backward_{at}", at, 100 - 2 * at) for at in range(25)]
    gpu = launch(30, 1), kernel("sgemm", 40, 5, correlation=1)
    page = show(read_events(*nested, *gpu), viewport={"width": 320, "height": 700})
    page.fill("#search", "backward")
    assert page.locator("#search").bounding_box()["width"] > 120
    cut = "all => all.filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > 28).length"
    assert page.eval_on_selector_all("#table-body .name > span", cut) == 0
    assert is_within(page, "#table-body .self")
    assert fits_width(page)


LEFT_EDGES = """(all, names) => all.map(part => names.map(name => {
    const texts = document.createTreeWalker(part, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode() && !texts.currentNode.data.includes(name));
    const at = texts.currentNode.data.indexOf(name);
    range.setStart(texts.currentNode, at);
    range.setEnd(texts.currentNode, at + name.length);
    return range.getBoundingClientRect().left;
}))"""


def test_right_to_left_names_keep_their_places_in_a_path(show, clock):
    names = "אימון", "نموذج"
    with Profiler() as profiler:
        for _ in range(2):
            with scope(names[0]), scope(names[1]), scope("gemm"):
                count("tokens")
                clock.advance(5)
            profiler.step()
    page = show(profiler.profile)
    parts = "#details .where, #counts tbody td:first-child, #per-step td[title$=gemm]"
    edges = page.eval_on_selector_all(parts, LEFT_EDGES, names)
    assert [outer < inner for outer, inner in edges] == [True] * 3


def linear_colours(page, *names):
    codes = page.evaluate(
        "names => names.map(name => getComputedStyle(document.body).getPropertyValue(`--${name}`))",
        names,
    )
    channels = np.array([list(bytes.fromhex(code[1:])) for code in codes]) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def contrast(page, *pair):
    darker, lighter = sorted(linear_colours(page, *pair) @ [0.2126, 0.7152, 0.0722])
    return (lighter + 0.05) / (darker + 0.05)


def test_both_themes_can_be_read(show, profile):
    page = show(profile)
    backgrounds = []
    for _ in "light", "dark":
        backgrounds.append(linear_colours(page, "page").mean())
        texts = ["text", "muted", "accent", "slower", "faster"]
        pairs = [*itertools.product(texts, ["page", "card", "selected", "warning"])]
        pairs += [("text", "colourless"), *(("ink", f"colour{at}") for at in range(6))]
        assert [pair for pair in pairs if contrast(page, *pair) < 4.5] == []
        page.click("#theme")
    assert backgrounds[1] < 0.1 < 0.8 < backgrounds[0]


def theme_of(page):
    page.wait_for_selector("body[data-ready-ms]")
    return page.get_attribute("html", "data-theme")


def test_a_chosen_theme_outlasts_a_reload(show, profile):
    page = show(profile)
    for theme in "dark", "light":
        page.click("#theme")
        page.reload()
        assert theme_of(page) == theme
    assert page.evaluate("localStorage.length") == 0  # so it follows the system again


@needs_chromium
def test_the_theme_starts_as_the_systems(show, profile):
    assert theme_of(show(profile, color_scheme="dark")) == "dark"


PIXELS = """async ([picture, boxes]) => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(picture)]));
    const context = new OffscreenCanvas(1, bitmap.height)
        .getContext("2d", { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0);
    return boxes.map(({ y }) => [...context.getImageData(0, y + 7, 1, 1).data.slice(0, 3)]);
}"""


@needs_chromium
def test_colours_stay_apart_under_colour_blindness(show):
    page = show(read_events(*(x(str(at), 10 * at, 10) for at in range(6))))
    boxes = [bar.bounding_box() for bar in page.locator(".leaders i").all()]
    browser, pictures = page.context.new_cdp_session(page), set()
    for vision in "protanopia", "deuteranopia", "tritanopia":
        browser.send("Emulation.setEmulatedVisionDeficiency", {"type": vision})
        picture = page.screenshot(clip={"x": 600, "y": 0, "width": 1, "height": 400})
        pictures.add(picture)
        pairs = itertools.combinations(page.evaluate(PIXELS, [list(picture), boxes]), 2)
        assert min(np.linalg.norm(np.subtract(*pair)) for pair in pairs) > 30
    assert (len(boxes), len(pictures)) == (6, 3)
