from support.browser import Visitor, cells_in, chromium, fits_width
from support.command import event, write_trace

MARKUP = "<img src=x>"


def test_a_page_names_its_sides_filter_and_gate_and_the_scope_that_moved(command, tmp_path):
    for side, length in ("old", 100), (MARKUP, 500):
        (tmp_path / side).mkdir()
        for run in range(3):
            chain = [event(f"level{at}", at, length + run + 40 - 2 * at) for at in range(8)]
            rest = [event(f"level_{at}", 1000 + 10 * at + length + run, 5) for at in range(12)]
            deep = event(f"level{MARKUP}", 10, length + run)
            write_trace(tmp_path / side / f"{run}.json", [*chain, deep, *rest])
    options = "--op", "level", "--fail-over", "5%", "-o", tmp_path / "page.html"
    command("diff", tmp_path / "old", tmp_path / MARKUP, *options, returncode=1)

    with chromium() as browser:
        visitor = Visitor(browser)
        page = visitor.open(tmp_path / "page.html", viewport={"width": 340, "height": 700})
        assert page.locator("#sides b").all_text_contents() == [
            str(tmp_path / side) for side in ("old", MARKUP)
        ]
        assert page.text_content("#gate").startswith("Failed: slower by over 5%: (whole) +")
        assert "level0 +" not in page.text_content("#gate")
        assert 'contain "level"' in page.text_content(".filters")
        assert page.locator(".facts dt").all_text_contents() == ["as a whole: slower", "a run"]
        (mover,) = cells_in(page, "#movers")
        assert mover[0].endswith(f"level7/level{MARKUP}")
        assert cells_in(page, "#changes")[0][0] == "(whole)"
        assert (page.locator("img").count(), fits_width(page), visitor.faults) == (0, True, [])
