"""The HTML report of a recording whose scopes were timed on a stream."""

from scopeline._native import format_duration
from support.browser import Visitor, chosen_browser, details_of, table_of

ONE_STREAM = """
    gpu = application()
    stream = gpu.create_stream()
    profiler = Profiler(device="cuda").start()
    with scope("attention", device="cpu"):
        for milliseconds in 10, 10, 40:
            kernel(gpu, "gemm", stream, milliseconds * MS)
    with scope("ffn", device="cpu"):
        kernel(gpu, "gemm", stream, 20 * MS)
    finish(gpu, profiler).save({path!r})
    print(max(gpu_spans(profiler.profile)["duration_ns"]))
"""


def test_gpu_time_has_its_own_tree_histogram_and_lane(scenario, tmp_path):
    longest = int(scenario(ONE_STREAM.format(path=str(tmp_path / "report.html"))).stdout)
    with chosen_browser() as browser:
        visitor = Visitor(browser)
        page = visitor.open(tmp_path / "report.html")
        rows = [row[:3] for row in table_of(page)]
        assert rows == [["attention/gemm", "3", "60.0ms"], ["ffn/gemm", "1", "20.0ms"]]
        page.click("#table-body >> text=attention")
        assert (details_of(page)["mean"], details_of(page)["p99"]) == ("20.0ms", "40.0ms")
        assert page.locator(".histogram i[style]").count() == 2
        page.click("#longest")
        assert page.text_content("#call").startswith(f"gemm: {format_duration(longest)}")
        assert page.locator(".track small").all_text_contents() == ["GPU"]
        assert visitor.faults == []
