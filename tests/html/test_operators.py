"""Shapes, memory and layers."""

import numpy as np
import pytest

from scopeline import Profiler, operator, scope
from scopeline._native import format_duration
from support.browser import cells_in, details_of, entries_of, fits_width, names_in


def test_the_selected_scope_has_its_shapes_and_memory(show, clock):
    @operator(name="pad")
    def pad(x, mode="<img src=x>"):
        clock.advance(1000 * len(x))
        return np.zeros((len(x), 250), np.float32)

    with Profiler(shapes=True, memory=True) as profiler:
        for rows in 8, 2, 2:
            with scope("train"):
                pad(np.ones(rows, np.float32))
        with scope("serve"):
            for rows in range(1, 15):
                pad(np.ones(rows, np.int8))
    page = show(profiler.profile)
    assert ["2 more shapes that took less time"] in entries_of(page)

    page.fill("#search", "train/pad")
    page.press("#search", "Enter")
    large, small, memory = entries_of(page)
    assert (large[0], large[-1]) == ("x: float32[8]", "1 call, 8.00us")
    assert (small[0], small[-1]) == ("x: float32[2]", "2 calls, 4.00us, mean 2.00us")
    assert "float32[2,250]" in small[1]
    assert "<img src=x>" in small[2]
    assert memory == ["output 0: up to 8kB", "latest 2kB, 8kB reserved, 1kB a sample"]
    assert [row[:3] for row in cells_in(page, "#memory")] == [
        ["CPU_serve/pad [0]", "14kB", "14kB"],
        ["CPU_train/pad [0]", "2kB", "8kB"],
    ]

    page.click(".leaders >> text=pad")
    assert page.locator("#details h3 small").all_text_contents()[::2] == ["serve/pad", "train/pad"]
    assert page.locator("img, #layers").count() == 0


def test_an_observed_model_has_its_layers(show):
    torch = pytest.importorskip("torch")
    from scopeline.torch import observe

    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))
    with Profiler() as profiler, observe(model):
        model(torch.ones(2, 4)).sum().backward()
    page = show(profiler.profile, viewport={"width": 760, "height": 500})
    forward = sum(profiler.profile[f"Sequential/{at}"].total_ns for at in range(2))
    (linear,) = (row for row in cells_in(page, "#layers") if row[1] == "Linear")
    assert linear[2:5] == ["2", "2", format_duration(forward)]
    assert linear[5] != "-"
    assert fits_width(page)

    page.click("#contents >> text=Layers")
    assert 0 < page.locator("#layers").bounding_box()["y"] < 250


def test_modules_of_one_name_stay_apart_in_the_summary_and_by_name(show, clock):
    torch = pytest.importorskip("torch")
    from models.nets import Spend
    from scopeline.torch import observe

    parts = {"enc": Spend(clock, 100, 400), "head": Spend(clock, 200, 300)}
    model = torch.nn.Sequential()
    for name, part in parts.items():
        model.add_module(name, torch.nn.Sequential(part))
    with Profiler() as profiler, observe(model):
        model(torch.ones(2, requires_grad=True)).sum().backward()
    page = show(profiler.profile)
    names = ["enc/0 (backward)", "head/0 (backward)", "head/0", "enc/0"]
    assert page.locator(".leaders .name").all_text_contents() == names

    page.click(".leaders li:nth-child(3) button")
    assert details_of(page)["total"] == "200ns"
    page.click("#groupings >> text=By name")
    assert (details_of(page)["name"], details_of(page)["total"]) == ("head/0", "200ns")
    assert page.locator('#table-body [aria-selected="true"]').count() == 1
    assert set(names) < set(names_in(page))
    colours = page.eval_on_selector_all(
        '.frame[aria-label^="0,"]', "all => all.map(f => f.className)"
    )
    assert len(set(colours)) == 4
