"""A pass on several devices keeps the engine's thread for each."""

import pytest
import torch

from scopeline import Profiler
from scopeline.torch import observe


@pytest.mark.parametrize(
    ("allocated", "has_threads", "is_split"),
    [((1, 1), True, False), ((0, 1), True, True), ((1, 1), False, True)],
)
def test_threads_are_left_as_the_program_set_them(monkeypatch, allocated, has_threads, is_split):
    model, seen = torch.nn.Sequential(torch.nn.Linear(2, 2)), []
    with (
        observe(model),
        Profiler() as profiler,
        torch.autograd.set_multithreading_enabled(has_threads),
    ):
        loss = model(torch.ones(2)).sum()
        loss.register_hook(lambda _: seen.append(torch._C._is_multithreading_enabled()))
        monkeypatch.setattr(torch.cuda, "_initialized", True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "memory_allocated", allocated.__getitem__)
        loss.backward()
        monkeypatch.undo()
    assert seen == [not is_split]
    assert profiler.profile["(backward)"].calls == 1
    assert ("(backward)/Sequential/0" in profiler.profile) == is_split
