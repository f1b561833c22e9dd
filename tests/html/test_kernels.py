"""Kernels and their launchers, idle time, and the shapes of an imported trace."""

import pytest

from scopeline import load
from support.browser import (
    cells_in,
    details_of,
    entries_of,
    fits_width,
    is_on_screen,
    names_in,
    selected_row,
)
from support.checks import shared_file
from support.traces import kernel, launch, read_events, x

expect = pytest.importorskip("playwright.sync_api").expect

GEMM = "void cutlass::gemm<cutlass::half_t, 128>(float*, cutlass::Params const&)"
RELU = "<img src=x>relu"
LAPTOP = {"width": 1280, "height": 720}


def product(start, length, size):
    shapes = {"Input Dims": [[size, size]] * 2, "Input type": ["float"] * 2}
    return x("aten::mm", start, length, args=shapes)


@pytest.fixture(scope="module")
def layers():
    """1,000 us of kernels: GEMM from two layers and from nowhere, and RELU from the second."""
    return read_events(
        *(x("nn.Module: Attention", 0, 30), product(1, 20, 100), launch(2, 1)),
        *(x("nn.Module: MLP", 40, 60), product(41, 20, 200), launch(42, 2), launch(44, 3)),
        *(x("aten::relu", 70, 10), launch(71, 4)),
        *(kernel(GEMM, 100, 200, 1), kernel(GEMM, 300, 250, 2), kernel(GEMM, 550, 250, 3)),
        *(kernel(RELU, 800, 250, 4), kernel(GEMM, 1050, 50)),
    )


def test_from_a_kernel_to_its_launchers_and_back(show, layers):
    page = show(layers, viewport=LAPTOP)
    page.click("#leaders-kernels li button")
    assert entries_of(page) == [
        ["MLP > aten::mm", "2 calls, 500us, 50.0% of GPU time"],
        ["Attention > aten::mm", "1 call, 200us, 20.0% of GPU time"],
        ["(no known scope)", "1 call, 50.0us, 5.0% of GPU time"],
    ]
    assert page.locator("#shares button").count() == 2
    page.click("#shares >> text=MLP > aten::mm")
    assert page.text_content("#details .where") == "nn.Module: MLP / "
    assert (details_of(page)["name"], details_of(page)["of GPU"]) == ("aten::mm", "50.0%")

    page.click("#table-body >> text=nn.Module: MLP")
    assert entries_of(page) == [
        ["gemm<half_t>", "2 calls, 500us, 50.0% of GPU time"],
        [RELU, "1 call, 250us, 25.0% of GPU time"],
    ]
    page.locator("#shares button").last.click()
    assert page.text_content("#kinds [aria-pressed=true]") == "Kernels"
    assert selected_row(page)[:3] == [RELU, "1", "250us"]
    assert page.locator("img, #unlisted").count() == 0


def test_a_name_has_the_kernels_of_all_its_paths(show, layers):
    page = show(layers)
    page.click("#groupings >> text=By name")
    page.click("#table-body >> text=aten::mm")
    assert entries_of(page)[0] == ["gemm<half_t>", "3 calls, 700us, 70.0% of GPU time"]
    assert page.locator("#unlisted").count() == 0


def test_each_row_of_the_kernels_view_leads_to_its_own_scope(show, layers):
    page = show(layers, viewport=LAPTOP)
    for table, row, tree, total in (
        ("#by-kernel", 0, "Kernels", "750us"),
        ("#by-kernel", 2, "GPU", "200us"),
        ("#by-scope", 0, "GPU", "500us"),
        ("#by-scope", 3, "Kernels", "250us"),
    ):
        page.locator(f"{table} tbody tr").nth(row).click()
        assert page.text_content("#kinds [aria-pressed=true]") == tree
        assert details_of(page)["total"] == total
        assert is_on_screen(page, "#details")
    assert page.locator("#by-kernel tr:not(.linked) td").first.inner_text() == "(no known scope)"


def test_a_kernel_has_its_short_name_and_the_whole_one_is_near(show, layers):
    page = show(layers, viewport={"width": 390, "height": 700})
    assert page.locator("#leaders-kernels .name").all_text_contents() == ["gemm<half_t>", RELU]
    assert page.get_attribute("#by-kernel tbody tr", "title") == GEMM
    for text in "gemm<half_t>", "Params const":
        page.fill("#search", text)
        page.press("#search", "Enter")
        assert (names_in(page), details_of(page)["name"]) == (["gemm<half_t>"], "gemm<half_t>")
    page.click("#details summary")
    assert page.inner_text("#details code") == GEMM
    assert fits_width(page)


def test_an_imported_operator_has_the_shapes_of_its_name(show, layers):
    page = show(layers)
    assert [row[:3] + row[-2:-1] for row in cells_in(page, "#ops")] == [
        ["aten::mm", "0: float32[200,200], 1: float32[200,200]", "1", "32G"],
        ["aten::mm", "0: float32[100,100], 1: float32[100,100]", "1", "10G"],
    ]
    page.click("#ops tbody tr")
    assert page.text_content("#matches") == "2 paths found in Host"
    assert page.locator("#details h3").last.text_content() == "Shapesof every call of this name"
    assert entries_of(page)[-1][1] == "1 call, 20.0us, 200us on the GPU, 10GFLOP/s"


def test_an_idle_gpu_leads_to_its_cause_and_on_to_the_gap(show):
    """The host is late twice in one scope, and a synchronisation is another finding."""
    starts = 10, 4010, 6010, 7010
    profile = read_events(
        x("decode", 0, 7200),
        *(launch(start - 9, at) for at, start in enumerate(starts, 1)),
        *(kernel("k", start, 100, at) for at, start in enumerate(starts, 1)),
        x("cudaStreamSynchronize", 6005, 120, cat="cuda_runtime"),
    )
    late, synchronised = profile.findings()
    assert late.kind == synchronised.kind == "gpu_idle"
    page = show(profile, viewport=LAPTOP)
    for number, cells in (
        (2, ["after a synchronisation, in decode > cudaStreamSynchronize", "1", "900us", "13.4%"]),
        (1, ["the host was late, in decode", "2", "5.80ms", "86.6%"]),
    ):
        page.click(f"#findings button[value='{number}']")
        assert page.locator(".evidence td").all_text_contents() == cells
        assert is_on_screen(page, ".evidence")
    page.click(".evidence button")
    expect(page.locator("#range")).to_have_text("Showing 4.29ms from 0.00ms.")  # its longest gap
    page.click("#gaps >> text=after a synchronisation")
    expect(page.locator("#range")).to_contain_text("Showing 990us from 6.06")
    assert is_on_screen(page, "#timeline")


def test_a_real_trace_has_its_evidence_and_owns_up_to_backward(show):
    page = show(load(shared_file("traces/real/kineto_rank0.json.gz")), viewport=LAPTOP)
    for number, cells in (
        (1, ["rank 0, GPU 0", "548ms", "675ms", "396ms", "336ms", "608ms", "44.8%"]),
        (2, ["the host was late, in ProfilerStep > ## backward ##", "41", "154ms", "22.8%"]),
    ):
        page.click(f"#findings button[value='{number}']")
        assert page.locator(".evidence td").all_text_contents() == cells
        assert is_on_screen(page, ".evidence")

    page.click("#kinds >> text=GPU")
    assert (details_of(page)["name"], details_of(page)["total"]) == ("## backward ##", "246ms")
    assert page.text_content("#unlisted").startswith("246ms of its GPU time has no kernel listed")
    assert "also counts for the scope that called backward" in page.text_content("#kind-note")
