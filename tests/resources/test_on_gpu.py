"""The device suite's cases for FLOPs and tensors."""

import pytest
import torch
from torch import nn

from models.nets import view_rows
from scopeline import Profiler, scope
from scopeline.torch import observe
from support.torch_references import reference_counter, saved_storages

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU"),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.fixture
def job():
    model = nn.TransformerEncoderLayer(512, 8, batch_first=True).cuda().bfloat16()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.ones(16, 512, 512, device="cuda", dtype=torch.bfloat16)

    def step():
        with scope("step"):
            model(batch).sum().backward()
            optimizer.step()
            optimizer.zero_grad()

    step()
    return model, batch, step


@pytest.mark.parametrize("backward", [True, False], ids=["calling thread", "engine's thread"])
def test_the_peak_is_the_allocators(job, backward):
    model, batch, step = job
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with observe(model, backward=backward), Profiler(memory=True) as profiler:
        for _ in range(3):
            step()
    profile, peak = profiler.profile, torch.cuda.max_memory_allocated()
    rows = [row for row in view_rows(profile, "tensors") if row["device"] == "cuda:0"]
    assert sum(row["bytes"] for row in rows if row["moment"] == "peak") == peak
    assert profile["step"].peak_bytes == pytest.approx(peak - before, rel=0.02)
    assert profile["step"].saved_bytes == saved_storages(model, lambda: model(batch))


def test_the_allocators_own_peak_is_not_reset(job):
    torch.empty(2**31, dtype=torch.uint8, device="cuda")
    peak = torch.cuda.max_memory_allocated()
    with observe(job[0]), Profiler(memory=True):
        job[2]()
    assert torch.cuda.max_memory_allocated() == peak


def test_running_out():
    with pytest.raises(torch.OutOfMemoryError), Profiler(memory=True) as profiler, scope("huge"):
        torch.empty(2**42, dtype=torch.uint8, device="cuda")
    assert profiler.profile.warnings[0].startswith("Memory ran out on cuda:0, in huge")


def test_flops_stay_under_the_published_peak(job):
    model, _, step = job
    with reference_counter() as counter:
        step()
    with observe(model), Profiler(flops=True, device="cuda") as profiler:
        for _ in range(20):
            step()
    assert profiler.profile["step"].flops == 20 * counter.get_total_flops()
    (work,) = (
        row["work"]
        for row in view_rows(profiler.profile, "layers")
        if row["name"].endswith("linear1")
    )
    if work["bound"] is None:
        pytest.skip("this GPU is not in the table")
    assert 5 < work["percent_of_bound"] < 100
