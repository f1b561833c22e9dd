"""Rows by name, where there are observed modules."""

import pytest

from scopeline import Profiler, scope
from support.checks import figures

torch = pytest.importorskip("torch")

from models.nets import Spend, view_rows  # noqa: E402
from scopeline.bench._diff.changes import Selection  # noqa: E402
from scopeline.bench._diff.profiles import profile_figures  # noqa: E402
from scopeline.torch import observe  # noqa: E402

nn = torch.nn


class Model(nn.Module):
    def __init__(self, **parts):
        super().__init__()
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x):
        for part in self.children():
            for module in part if isinstance(part, nn.ModuleList) else [part]:
                x = module(x)
        return x


def record(model, backward=False, inside="step"):
    with observe(model), Profiler() as profiler:
        with scope(inside):
            y = model(torch.ones(2, requires_grad=True))
            if backward:
                y.sum().backward()
        profiler.step()
    return profiler.profile


def own_times(profile):
    return {row.name: row.self_ns for row in profile.rows("name") if row.self_ns}


def test_unrelated_modules_and_passes_have_their_own_rows(clock):
    model = Model(
        enc=nn.Sequential(Spend(clock, 1, 10)),
        head=nn.Sequential(Spend(clock, 2, 20)),
        left=Model(fc=Spend(clock, 3, 30)),
        right=Model(fc=Spend(clock, 4, 40), out=Spend(clock, 5, 50)),
    )
    profile = record(model, backward=True)
    forward = {"enc/0": 1, "head/0": 2, "left/fc": 3, "right/fc": 4, "out": 5}
    expected = forward | {f"{name} (backward)": 10 * time for name, time in forward.items()}
    assert own_times(profile) == expected
    for view in "flat", "paddle", "mxnet":
        rows = view_rows(profile, view, category="Spend")
        assert {row["name"]: row["total_ns"] for row in rows} == expected
        assert "right/fc (backward)" in profile.report(view)
    assert list(figures(profile, by="name", match="left/")) == ["left/fc (backward)", "left/fc"]


def test_repeated_blocks_share_their_layers_rows_unless_their_classes_differ(clock):
    class Other(Model):
        pass

    kinds = [(Model, 1), (Other, 10)] * 2
    blocks = nn.ModuleList(kind(norm=Spend(clock, time)) for kind, time in kinds)
    assert own_times(record(Model(h=blocks))) == {"h.* (Model)/norm": 2, "h.* (Other)/norm": 20}
    assert own_times(record(Model(h=blocks[::2]))) == {"norm": 2}


def test_a_scope_keeps_its_name_beside_a_module_that_has_it_too(clock):
    profile = record(Model(fc=Spend(clock, 3)), inside="fc")
    assert figures(profile, by="name") == {"fc": (1, 3), "Model": (1, 3), "Model/fc": (1, 3)}
    assert figures(record(Spend(clock, 3), inside="Spend"), by="name") == {
        "Spend": (1, 3),
        "Spend (Spend)": (1, 3),
    }


def test_a_recomputed_module_has_a_row_of_its_own(clock):
    class Checkpointed(Model):
        def forward(self, x):
            return torch.utils.checkpoint.checkpoint(self.block, x, use_reentrant=True)

    profile = record(Checkpointed(block=Model(fc=Spend(clock, 1, 20))), backward=True)
    assert own_times(profile) == {"fc": 1, "fc (backward)": 20, "fc (recompute)": 1}


@pytest.mark.parametrize("per", ["call", "step"])
def test_a_diff_still_pairs_a_module_that_has_gained_a_namesake(clock, per):
    left, right = Model(fc=Spend(clock, 3)), Model(fc=Spend(clock, 4))
    for model in Model(left=left), Model(left=left, right=right):
        found = profile_figures(record(model), per, 1, Selection(by="name"))
        assert found[None, ("Model/left/fc",), "cpu"].ns == 3


def test_a_modules_category_holds_its_pass_and_class(clock):
    profile = record(Spend(clock), backward=True)
    assert profile["step/Spend"].category == "module,Spend"
    assert profile["step/(backward)/Spend"].category == "backward,Spend"
    assert profile["step"].category is None
