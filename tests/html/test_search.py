"""The search, with each grouping, tree and zoom."""

from scopeline._report.html.profile_page import profile_page
from scopeline._report.views.request import Request
from support.browser import details_of, frame, names_in, selected_row, table_of
from support.traces import kernel, launch, read_events, x


def calls_in(page):
    return [tuple(row[:2]) for row in table_of(page)]


def test_a_row_by_name_never_has_calls_that_were_not_asked_for(show, profile):
    page = show(profile)
    page.click("#groupings >> text=By name")
    page.fill("#search", "ffn/gemm")
    assert calls_in(page) == [("step/ffn/gemm", "10")]
    assert selected_row(page)[1] == details_of(page)["calls"] == "10"
    page.fill("#search", " gemm ")
    assert calls_in(page) == [("gemm", "20")]
    assert selected_row(page)[1] == details_of(page)["calls"] == "20"

    page.fill("#search", "")
    frame(page, "load").click()
    frame(page, "gemm").last.click()
    assert selected_row(page)[:3] == ["gemm", "20", "140ms"]
    assert (details_of(page)["calls"], details_of(page)["total"]) == ("20", "140ms")
    page.click("#groupings >> text=Tree")
    assert selected_row(page)[2] == details_of(page)["total"] == "20.0ms"  # the frame's own


def test_nothing_hides_a_match_or_the_selection(show, profile):
    page = show(profile)
    frame(page, "attention").dblclick()
    page.fill("#search", "soft")
    assert frame(page, "ffn").count() == 0  # the zoom stays while it has every match
    page.fill("#search", "load")
    assert page.locator(".frame.found span").all_text_contents() == ["load"]

    frame(page, "softmax").click()
    assert names_in(page) == ["step", "attention", "softmax", "load"]
    page.click(".leaders >> text=gemm")
    assert (page.input_value("#search"), selected_row(page)[0]) == ("", "gemm")

    page.press("#table", "Enter")
    assert frame(page, "load").count() == 0
    page.press("#table", "Escape")
    assert frame(page, "load").count() == 1


def test_a_match_in_another_tree_is_offered(show):
    page = show(read_events(x("mm", 0, 10), launch(1, 1), kernel("sgemm", 20, 70, correlation=1)))
    page.fill("#search", "sgemm")
    assert page.text_content("#matches") == "0 paths found in Host"
    page.click("#elsewhere >> text=1 in Kernels")
    assert selected_row(page)[:3] == ["sgemm", "1", "70.0us"]
    page.fill("#search", "cudaLaunch")
    page.press("#search", "Enter")
    assert selected_row(page)[0] == "cudaLaunchKernel"


def test_rows_that_a_filter_leaves_have_their_whole_paths(visit, profile, tmp_path):
    (tmp_path / "report.html").write_text(profile_page(profile._data, Request(match="gemm")))
    page = visit(tmp_path / "report.html")
    paths = ["step/ffn/gemm", "step/attention/gemm"]
    assert names_in(page) == page.locator(".frame p").all_text_contents() == paths


def test_a_models_layers_are_found_by_pattern_class_and_row(show, gpt):
    page = show(gpt)
    page.click("#groupings >> text=By name")
    page.fill("#search", "attn/c_proj")
    assert calls_in(page) == [("attn/c_proj (backward)", "6"), ("attn/c_proj", "6")]
    page.fill("#search", "h.1/mlp/c_proj")
    assert calls_in(page) == [("(backward)/GPT/h.1/mlp/c_proj", "2"), ("GPT/h.1/mlp/c_proj", "2")]
    for text, paths in ("Conv1D", 12), ("h.*/mlp", 6), ("GPT/h.* (Block)", 6), ("h.*/h.*", 0):
        page.fill("#search", text)
        assert page.text_content("#matches") == f"{paths} paths found"


def test_a_layer_leads_to_its_shapes(show, gpt):
    page = show(gpt, viewport={"width": 1200, "height": 800})
    assert (details_of(page)["name"], details_of(page)["total"]) == ("c_proj", "1.80us")
    assert page.text_content("#details h3") == "Shapes in forward"
    assert "float32[2,8]" in page.text_content("#details .entry")

    page.click("#layers td[title='GPT/h.*/attn/c_proj']")
    assert page.text_content("#matches") == "6 paths found"
    assert page.text_content("#details .where") == "GPT / h.2 / attn / "
    assert "float32[2,4]" in page.text_content("#details .entry")
    assert 0 < page.locator("#scopes").bounding_box()["y"] < 200
    page.click("#classes >> text=Conv1D")
    assert page.text_content("#matches") == "12 paths found"

    frame(page, "(backward)").click()
    page.click("#details .note button")
    assert page.text_content("#details h3") == "Shapes"
