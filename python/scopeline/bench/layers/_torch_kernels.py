"""The layer's kernels in PyTorch."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from scopeline.bench.layers._kernels import EPSILON, Kernels, Tensor

_HAS_GROUPED_ATTENTION = torch.__version__ >= "2.5"


class EagerKernels(Kernels):
    def __init__(self, dtype: str, device: str) -> None:
        super().__init__(dtype)
        self.device = device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, dtype=getattr(torch, self.dtype), device=self.device)

    def array(self, tensor: Tensor) -> NDArray[np.float64]:
        return super().array(tensor.detach().cpu().double().numpy())

    def random(self, shape: tuple[int, ...]) -> Tensor:
        """Made on the device, which may have more memory than the host."""
        generator = torch.Generator(self.device).manual_seed(math.prod(shape))
        kind = getattr(torch, self.dtype)
        return torch.randn(shape, generator=generator, dtype=kind, device=self.device)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return functional.linear(x, weight.T, bias)

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, weight.shape, weight, bias, EPSILON)

    def rms_norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(x, weight.shape, weight, EPSILON)

    def relu(self, x: Tensor) -> Tensor:
        return functional.relu(x)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x, approximate="tanh")

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def joined(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), -1)

    def contiguous(self, x: Tensor) -> Tensor:
        return x.contiguous()

    def without_future(self, scores: Tensor) -> Tensor:
        return torch.where(self._visible(*scores.shape[-2:]), scores, -math.inf)

    def _visible(self, queries: int, keys: int) -> Tensor:
        return torch.ones(queries, keys, dtype=torch.bool, device=self.device).tril(keys - queries)


class FusedKernels(EagerKernels):
    def attend(self, query: Tensor, key: Tensor, value: Tensor, causal: bool) -> Tensor:
        queries, keys = query.shape[2], key.shape[2]
        # is_causal counts from the first key, which is wrong behind a cache.
        mask = self._visible(queries, keys) if causal and queries != keys else None
        groups = query.shape[1] // key.shape[1]
        options: dict[str, Any] = {}
        with self.scope("sdpa"):
            if groups > 1 and _HAS_GROUPED_ATTENTION:
                options["enable_gqa"] = True
            elif groups > 1:
                key, value = (one.repeat_interleave(groups, 1) for one in (key, value))
            return functional.scaled_dot_product_attention(
                *(query, key, value, mask),
                is_causal=causal and mask is None,
                **options,
            )


class CompiledKernels(FusedKernels):
    """With no scopes, since the compiler fuses across them."""

    def scope(self, name: str) -> nullcontext[None]:
        return nullcontext()
