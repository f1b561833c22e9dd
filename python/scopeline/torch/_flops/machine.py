"""Notes which hardware does the work, so that any machine can read the profile."""

import functools
import os

import torch

from scopeline._model.cpu_peaks import Processor, cached_peaks
from scopeline._model.work import GPUS, PEAKS, THREADS
from scopeline._native import ENABLED, note_machine


def device_name(device: torch.device) -> str:
    if device.type == "cpu":
        _note_processor(torch.get_num_threads())
    return _noted_gpu(device) if device.type == "cuda" else device.type


@functools.cache
def _noted_gpu(device: torch.device) -> str:
    note_machine(GPUS, str(device), 1)
    return torch.cuda.get_device_name(device)


@functools.lru_cache(maxsize=1)
def _note_processor(threads: int) -> None:
    processor = Processor.own(threads)
    note_machine(THREADS, processor.name, processor.threads)
    for name, peak in cached_peaks(processor).items():
        note_machine(PEAKS, processor.key_of(name), peak)


if ENABLED:
    os.register_at_fork(after_in_child=_note_processor.cache_clear)
