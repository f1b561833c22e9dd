"""Measuring the CPU's peaks takes seconds, and would write to the user's own cache."""

import huggingface_hub.constants  # noqa: F401  # it reads where its own cache is just once

from scopeline._model.cpu_peaks import Processor, keep_peaks
from scopeline.torch._flops import machine

FLOPS, BYTES = 1e9, 1e8


def plant_peaks(monkeypatch, folder):
    import torch

    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    peaks = {"float32": FLOPS, "bfloat16": 4 * FLOPS, "bytes": BYTES}
    keep_peaks(Processor.own(torch.get_num_threads()), peaks)
    machine._note_processor.cache_clear()
