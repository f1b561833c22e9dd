"""Pages in a headless browser, watched for errors and for requests."""

import base64
import gzip
import json
import os
import re
import shutil
from contextlib import contextmanager

import pytest

IS_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"  # as tests/html/in_firefox sets it
needs_chromium = pytest.mark.skipif(IS_FIREFOX, reason="Firefox cannot be told to emulate that")

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium():
    program = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@contextmanager
def firefox():
    """The stock browser, over WebDriver BiDi."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.fail("no Firefox")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)


chosen_browser = firefox if IS_FIREFOX else chromium


class Visitor:
    """Opens files, and notes whatever a page should never do."""

    def __init__(self, browser):
        self.browser = browser
        self.faults = []

    def open(self, path, ready="body[data-ready-ms]", **settings):
        page = self.browser.new_page(**{"viewport": {"width": 1200, "height": 1500}, **settings})
        address = path.as_uri()
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("request", lambda sent: sent.url == address or self.faults.append(sent.url))
        page.goto(address)
        page.wait_for_selector(ready, state="attached")
        return page


def payload_of(html):
    (packed,) = re.findall(r'<script id="payload"[^>]*>(.*?)</script>', html)
    payload = json.loads(gzip.decompress(base64.b64decode(packed)))
    for tree in payload["trees"]:
        for by in "paths", "names":
            tree[by] = [dict(zip(payload["fields"], row, strict=True)) for row in tree[by]]
    return payload


def table_of(page):
    """The rows of the tree table that are in view, each as its cells' texts."""
    return page.eval_on_selector_all(
        "#table-body .row", "rows => rows.map(row => [...row.children].map(c => c.textContent))"
    )


def names_in(page):
    return [row[0] for row in table_of(page)]


def selected_row(page):
    return page.locator("#table-body [aria-selected=true] > div").all_text_contents()


def cells_in(page, selector):
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(row => [...row.cells].map(c => c.textContent))"
    )


def details_of(page):
    labels, values = (page.locator(f"#details {tag}").all_text_contents() for tag in ("dt", "dd"))
    return {"name": page.text_content("#details h2"), **dict(zip(labels, values, strict=True))}


def entries_of(page):
    return page.eval_on_selector_all(
        "#details .entry",
        "entries => entries.map(one => [...one.children].map(s => s.textContent))",
    )


def is_on_screen(page, selector):
    """And covered by nothing."""
    return page.eval_on_selector(
        selector,
        """part => {
            const { x, y, height } = part.getBoundingClientRect();
            return part.contains(document.elementFromPoint(x + 20, y + Math.min(height / 2, 20)));
        }""",
    )


def double_click(page, x, y):
    """Playwright sends Firefox each press by itself, so Firefox never counts two together."""
    page.mouse.dblclick(x, y)
    if IS_FIREFOX:
        page.evaluate(
            """([clientX, clientY]) => document.elementFromPoint(clientX, clientY)
                .dispatchEvent(new MouseEvent("dblclick", { clientX, clientY, bubbles: true }))""",
            [x, y],
        )


def frame(page, name):
    return page.locator(f'.frame[aria-label^="{name},"]')


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
