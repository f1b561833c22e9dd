from collections import OrderedDict

import pytest
import torch
from torch import nn

from models.nets import view_rows
from scopeline import Profiler
from scopeline._report.formatting import size
from scopeline.torch import observe
from support.browser import cells_in, fits_width
from support.peaks import plant_peaks


@pytest.mark.parametrize("width", [1280, 390])
def test_the_roofline_and_memory_over_a_step(show, monkeypatch, tmp_path, width):
    plant_peaks(monkeypatch, tmp_path / "cache")
    # Numbered layers would share a row, or not, by their timing.
    model = nn.Sequential(
        OrderedDict(wide=nn.Linear(256, 256), act=nn.Tanh(), head=nn.Linear(256, 1))
    )
    with observe(model), Profiler(flops=True, memory=True) as profiler:
        for _ in range(4):
            model(torch.ones(512, 256)).sum().backward()
            profiler.step()
    page = show(profiler.profile, viewport={"width": width, "height": 900})
    places = {
        point.get_attribute("title").partition(":")[0]: point.bounding_box()["x"]
        for point in page.locator("#roofline .plot div:not(.dense) .point").all()
    }
    assert places["Sequential/head"] < places["Sequential"] < places["Sequential/wide"]
    peak = [row for row in view_rows(profiler.profile, "tensors") if row["moment"] == "peak"]
    points = page.locator("#memory-chart .plot .line0 .point").all()
    highest = min(points, key=lambda point: point.bounding_box()["y"])
    assert highest.get_attribute("title").startswith(size(sum(row["bytes"] for row in peak)))
    assert cells_in(page, "#tensors-peak")[0][2] == size(peak[0]["bytes"])
    assert "model FLOPs utilisation" in page.locator("#headline").inner_text()
    assert page.text_content("#memory-chart figcaption span").startswith(
        "peak: " + size(sum(row["bytes"] for row in peak))
    )
    for name in "wide", "head":
        style = page.get_attribute(f"#roofline figcaption span:text-is('{name}')", "class")
        title = page.get_attribute(f"#roofline .plot .{style} .point", "title")
        assert title.startswith(f"Sequential/{name}: ")
    assert fits_width(page)
