"""The timeline, in a browser."""

import pytest

from scopeline import Profiler
from support.browser import details_of, double_click, needs_chromium
from support.figures import file_with
from support.traces import kernel, launch, mark, named, read_bytes, read_events, x

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=15_000)

LEVEL = 19
WHOLE_MS = 190


def point(page, fraction, depth=0, track=0):
    box = page.locator(".track > div").nth(track).bounding_box()
    return box["x"] + fraction * box["width"], box["y"] + (depth + 0.5) * LEVEL


def painted(page, x, y):
    """The canvas's pixel, in the form of a computed style."""
    return page.evaluate(
        """async ([x, y]) => {
            await new Promise(requestAnimationFrame);
            const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
            const { data } = canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1);
            return `rgb(${data.slice(0, 3).join(", ")})`;
        }""",
        [x, y],
    )


def test_a_call_is_painted_in_its_place_and_selects_its_scope(show, profile):
    page = show(profile)
    page.click("#table-body >> text=load")
    slow_call = point(page, 140 / WHOLE_MS, depth=2)
    colour = page.eval_on_selector(".leaders i", "bar => getComputedStyle(bar).backgroundColor")
    assert painted(page, *slow_call) == colour

    page.mouse.move(*slow_call)
    assert page.text_content("#tooltip") == "gemm48.0ms at 103ms"
    page.mouse.click(*slow_call)
    assert details_of(page)["total"] == "120ms"
    double_click(page, *point(page, 10 / WHOLE_MS))
    expect(page.locator("#range")).to_have_text("Showing 30.0ms from 0.0ms.")


def test_it_zooms_and_moves_by_button_wheel_drag_and_key(show, profile):
    page = show(profile)
    shown = expect(page.locator("#range")).to_have_text
    page.click("[aria-label='Zoom in']")
    shown("Showing 95.0ms from 47.5ms.")
    page.mouse.move(*point(page, 0.25))
    page.mouse.down()
    page.mouse.move(*point(page, 0.9))
    page.mouse.up()
    shown("Showing 95.0ms from 0.0ms.")
    assert page.text_content("#call") == ""  # a drag is no click
    page.press("#timeline", "ArrowRight")
    shown("Showing 95.0ms from 19.0ms.")
    page.press("#timeline", "0")
    page.mouse.wheel(0, -100)
    shown("Showing all 190ms.")
    # Firefox's driver leaves held keys out of a wheel's events.
    turn = {"deltaY": -100, "ctrlKey": True, "clientX": point(page, 0.5)[0], "cancelable": True}
    page.eval_on_selector(
        "#lanes", "(lanes, turn) => lanes.dispatchEvent(new WheelEvent('wheel', turn))", turn
    )
    expect(page.locator("#range")).to_contain_text("Showing 127ms")


@needs_chromium
def test_two_fingers_zoom(show, profile):
    page = show(profile, has_touch=True)
    screen = page.context.new_cdp_session(page)
    for kind, fractions in ("Start", (0.25, 0.5)), ("Move", (0.25, 0.75)), ("End", ()):
        fingers = [dict(zip("xy", point(page, at), strict=True)) for at in fractions]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    expect(page.locator("#range")).to_contain_text("Showing 95.")


def test_it_goes_to_the_longest_call_and_on_from_there(show, profile):
    page = show(profile)
    page.click("#longest")
    assert page.text_content("#call") == "gemm: 48.0ms at 103ms"
    page.keyboard.press("n")
    assert page.text_content("#call") == "gemm: 8.00ms at 156.0ms"


def test_a_longest_call_that_is_gone_is_not_stood_in_for(show, clock):
    with Profiler(events=16) as profiler:
        for call in range(40):
            clock.call("work", 91_000_000 if call == 0 else 12_000_000 - call)
    page = show(profiler.profile)
    assert "Its longest call, of 91.0ms, has left the buffer" in page.text_content("#details")
    assert page.text_content("#longest") == "Show the longest that is there, of 12.0ms"


def test_a_call_that_is_longer_in_the_timeline_is_not_said_to_be_gone(show):
    file = file_with({"layer": (2_000_000, [])})
    for length, button in (
        (b"2001.0", "Show its longest call in the timeline"),
        (b"9000.0", "Show the longest there, of 9.00ms"),
    ):
        page = show(read_bytes(file.replace(b"2000.0", length)))
        assert page.text_content("#longest") == button
    assert "include time that these figures leave out" in page.text_content("#details")


def test_a_call_on_the_host_does_not_pass_for_the_longest_on_the_gpu(show):
    calls = x("mm", 0, 12), launch(1, 1), x("mm", 20, 5), launch(21, 2)
    kernels = kernel("a", 30, 2, correlation=1), kernel("a", 40, 91, correlation=2)
    page = show(read_events(*calls, *kernels, x("hang", 30, 3), mark("B", "hang", 40)))
    page.click("#table-body >> text=hang")
    page.click("#longest")
    assert page.text_content("#call") == "hang: 3.00us at 30.0us"  # the open one is in no maximum
    page.click("#kinds >> text=GPU")
    page.click("#table-body >> text=mm")
    assert "cannot tell which of its calls had 91.0us on the GPU" in page.text_content("#details")
    assert page.text_content("#longest") == "Show its longest call on the host, of 12.0us"


def test_a_double_click_beside_the_calls_zooms_in(show, profile):
    page = show(profile)
    page.locator("#lanes").scroll_into_view_if_needed()
    double_click(page, *point(page, 0.001, depth=2))
    expect(page.locator("#range")).to_contain_text("Showing 95.0ms from 0.")


LABELS = """async () => {
    const drawn = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, squeezed) {
        drawn.push([text, x + this.measureText(text).width, squeezed ?? null]);
    };
    dispatchEvent(new Event("themechange"));
    await new Promise(requestAnimationFrame);
    return drawn;
}"""


def test_labels_are_cut_between_characters_and_never_squeezed(show):
    family, chinese = "👩\u200d👩\u200d👧", "注意力"
    page = show(read_events(x(family * 200, 0, 10), x(chinese * 99, 10, 10), x("fits", 20, 10)))
    third = page.locator("#lanes").bounding_box()["width"] / 3
    texts, ends, squeezes = zip(*page.evaluate(LABELS)[:3], strict=True)
    assert [texts[0].replace(family, ""), texts[1].lstrip(chinese), texts[2]] == ["…", "…", "fits"]
    assert [0 < third * (at + 1) - ends[at] < 60 for at in range(2)] == [True, True]
    assert set(squeezes) == {None}


def test_threads_streams_and_counters_each_have_a_track(show):
    samples = [mark("C", "queue", time, args={"value": value}) for time, value in [(0, 3), (50, 9)]]
    page = show(
        read_events(
            *(x("work", 0, 100), named("thread", "main", tid=1)),
            *(mark("B", "hang", 50, tid=2), named("thread", "loader", tid=2)),
            *(kernel("sgemm", 10, 20), named("thread", "stream 7", pid=0, tid=7)),
            *samples,
        )
    )
    titles = page.locator(".track > :first-child").all_text_contents()
    tracks = {
        word: next(at for at, title in enumerate(titles) if word in title)
        for word in ("main", "loader", "stream 7", "queue")
    }
    assert sorted(tracks.values()) == [0, 1, 2, 3]

    def tooltip(track, fraction):
        page.mouse.move(*point(page, fraction, track=tracks[track]))
        return page.text_content("#tooltip")

    assert tooltip("loader", 0.7) == "hang50.0us at 50us, still open"
    assert (tooltip("queue", 0.4)[-1], tooltip("queue", 0.6)[-1]) == ("3", "9")
    page.mouse.click(*point(page, 0.2, track=tracks["stream 7"]))
    assert page.text_content("#kinds [aria-pressed=true]") == "Kernels"
    assert "scopeline export" not in page.text_content("#perfetto")
