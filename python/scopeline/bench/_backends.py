"""The libraries and modes that can run a built-in layer or a model's block."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scopeline import scope
from scopeline._arguments import check_choice
from scopeline._optional import needing
from scopeline.bench._measurement import Value
from scopeline.bench._method import DTYPES
from scopeline.bench.layers._kernels import Kernels, Tensor

BACKENDS = "numpy", "torch", "torch-sdpa", "torch-compiled"


@dataclass(frozen=True)
class Backend:
    name: str
    device: str = "cpu"
    dtype: str = "float32"
    backward: bool = False

    def __post_init__(self) -> None:
        check_choice("back end", self.name, BACKENDS)
        check_choice("dtype", self.dtype, DTYPES)
        if self.library == "torch":
            with needing("torch", f"the {self.name} back end"):
                import torch  # noqa: F401
            return
        for lacking, what in (
            (self.device != "cpu", "CUDA"),
            (self.backward, "backward pass"),
            (DTYPES[self.dtype] < 4, f"fast {self.dtype}"),
        ):
            if lacking:
                raise ValueError(f"NumPy has no {what}: use --backend torch")

    @property
    def library(self) -> str:
        return self.name.partition("-")[0]

    @property
    def is_fused(self) -> bool:
        return self.name in ("torch-sdpa", "torch-compiled")

    @property
    def is_compiled(self) -> bool:
        return self.name == "torch-compiled"

    @property
    def passes(self) -> int:
        """A product's backward pass is two more: one for each factor."""
        return 3 if self.backward else 1

    def settings(self) -> dict[str, Value]:
        return {"dtype": self.dtype, "grad": self.backward}

    def bytes_of(self, values: float) -> int:
        return math.ceil(values * DTYPES[self.dtype])

    def kernels(self) -> Kernels:
        if self.library == "numpy":
            return Kernels(self.dtype)
        from scopeline.bench.layers import _torch_kernels as of_torch

        if self.is_compiled:
            return of_torch.CompiledKernels(self.dtype, self.device)
        kind = of_torch.FusedKernels if self.is_fused else of_torch.EagerKernels
        return kind(self.dtype, self.device)

    def step(
        self, forward: Callable[..., Tensor], inputs: Sequence[Tensor], weights: Sequence[Tensor]
    ) -> Callable[[], Tensor]:
        """What is timed. It returns the forward pass's output."""
        if self.library == "numpy":
            return lambda: forward(*inputs)
        import torch

        if self.is_compiled:
            forward = _compiled(forward)
        leaves = [tensor.requires_grad_(self.backward) for tensor in (*inputs, *weights)]
        if not self.backward:
            return lambda: forward(*inputs)
        upstream = self.kernels().random(inputs[0].shape)

        def both_ways() -> Tensor:
            with scope("forward"):
                output = forward(*inputs)
            with scope("backward"):
                torch.autograd.grad(output, leaves, upstream, allow_unused=True)
            return output

        return both_ways


def _compiled(forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
    import torch

    def layer(*inputs: Tensor) -> Tensor:  # the graph's scope is named after it
        return forward(*inputs)

    torch.compiler.reset()  # or the ninth shape would run uncompiled
    return torch.compile(layer, dynamic=False)
