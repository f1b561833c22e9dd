"""A user's PyTorch module or function with its inputs, as something to time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from scopeline import Profiler, scope
from scopeline.bench._measure import Workload
from scopeline.torch import observe

Step = Callable[[], object]


class _Holder(torch.nn.Module):
    """FLOPs are counted in modules only."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: object) -> object:
        return self.function(*inputs)


def torch_workload(
    function: Callable[..., object], inputs: Sequence[Any], device: str, dtype: str, backward: bool
) -> Workload:
    inputs = tree_map_only(torch.Tensor, partial(_moved, device, dtype, backward), list(inputs))
    module = function if isinstance(function, torch.nn.Module) else _Holder(function)
    module.to(device)
    if dtype != "float32":
        module.to(getattr(torch, dtype))
    if module is function and not backward:
        module.eval()
    weights = list(module.parameters())
    # The sweep puts this back after the cell.
    torch.set_grad_enabled(backward or module is not function)

    def step_of(forward: Callable[..., object]) -> Step:
        return _both_ways(forward, inputs, weights) if backward else partial(forward, *inputs)

    with observe(module), Profiler(events=0, flops=True) as counted, scope("call"):
        output = step_of(module)()
    flops = counted.profile["call"].flops
    # Other weights may be read only in part, and those that a function holds cannot be seen.
    is_read_whole = module is function and not any(map(_is_read_in_part, module.named_modules()))
    moved = sum(one.nbytes for one in _tensors([weights, inputs, output])) * (3 if backward else 1)
    floats = [one.dtype for one in _tensors([weights, inputs]) if one.is_floating_point()]
    dtype = str(floats[0]).removeprefix("torch.") if floats else dtype
    return Workload(
        step_of(function),
        None,
        round(flops) if flops else None,
        "torch",
        dtype,
        {"dtype": dtype, "grad": backward},
        moved if is_read_whole and flops else None,  # alone, it would seem to be the bound
        observe(module).remove if module is function else lambda: None,
    )


def _moved(device: str, dtype: str, backward: bool, tensor: torch.Tensor) -> torch.Tensor:
    """Without --dtype, it keeps its own."""
    if not tensor.is_floating_point():
        return tensor.to(device)
    moved = tensor.detach().to(device, None if dtype == "float32" else getattr(torch, dtype))
    return moved.requires_grad_(backward or tensor.requires_grad)


def _both_ways(
    forward: Callable[..., object], inputs: Sequence[Any], weights: Sequence[torch.Tensor]
) -> Step:
    leaves = [one for one in _tensors([inputs, weights]) if one.requires_grad]
    upstream: list[torch.Tensor] = []

    def step() -> object:
        output = forward(*inputs)
        results = [one for one in _tensors(output) if one.requires_grad]
        if not results:
            raise ValueError("--backward needs a result that has a gradient")
        if not upstream:
            upstream.extend(map(torch.randn_like, results))
        torch.autograd.grad(results, leaves, upstream, allow_unused=True)
        return output

    return step


def _tensors(values: object) -> list[torch.Tensor]:
    return [one for one in tree_leaves(values) if isinstance(one, torch.Tensor)]


def _is_read_in_part(named: tuple[str, torch.nn.Module]) -> bool:
    name, module = named
    return isinstance(module, torch.nn.Embedding | torch.nn.EmbeddingBag) or "expert" in name
