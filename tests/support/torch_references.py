"""FLOPs and bytes as PyTorch's own tools have them."""

import warnings
from itertools import accumulate

import pytest
import torch
from torch.utils import flop_counter

_aten = torch.ops.aten

SHOWS_SAVED = hasattr(torch._C._autograd.SavedTensor, "data")
needs_saved = pytest.mark.skipif(not SHOWS_SAVED, reason="this PyTorch hides what nodes save")


def reference_counter():
    """It has no formula for the CPU's fused attention, and would count 0."""
    fused = {
        _aten._scaled_dot_product_flash_attention_for_cpu: flop_counter.sdpa_flop,
        _aten._scaled_dot_product_flash_attention_for_cpu_backward: flop_counter.sdpa_backward_flop,
    }
    formulas = {key: formula.__wrapped__ for key, formula in fused.items()}
    return flop_counter.FlopCounterMode(display=False, custom_mapping=formulas)


def saved_storages(model, run):
    """The bytes that autograd hands to its hooks, each storage once and none of the model's."""
    own = {one.untyped_storage().data_ptr() for one in (*model.parameters(), *model.buffers())}
    sizes, outputs = {}, []

    def note(tensor):
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in own:
            sizes[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        outputs.append(run())
    return sum(sizes.values())


def peak_by_torch_profiler(run):
    """Above the level at its start."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with torch.profiler.profile(profile_memory=True) as profiler:
            run()
    events = [one for one in profiler.profiler.kineto_results.events() if one.name() == "[memory]"]
    return max(accumulate(one.nbytes() for one in sorted(events, key=lambda one: one.start_ns())))
