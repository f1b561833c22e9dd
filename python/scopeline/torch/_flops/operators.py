"""What one ATen operator computes and moves."""

import functools
import re
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

import torch
from torch.utils.flop_counter import flop_registry

from scopeline._model.work import BYTES, FLOPS, NO_FORMULA, UNCOUNTED, kind_of_work
from scopeline.torch._flops.machine import device_name
from scopeline.torch._storages import dense_parts

Figures = list[tuple[str, str, float]]  # group, name, value

_aten = torch.ops.aten
# PyTorch lists these formulas only for a GPU's kernels, so its own counter gives them 0.
_SAME_WORK = {
    "aten::_scaled_dot_product_flash_attention_for_cpu": "_scaled_dot_product_flash_attention",
    "aten::_scaled_dot_product_flash_attention_for_cpu_backward": (
        "_scaled_dot_product_flash_attention_backward"
    ),
}
# Those whose work grows faster than their data. With no formula, they spoil any sum.
_HEAVY = re.compile(
    r"mm(_|$)|mv(_|$)|dot$|matmul|linear(?!\dd)(_|$)|conv(?!ert)|rnn|lstm|gru|attention|transformer"
    r"|fft|linalg_(?!vector_norm|cross)|[cp]dist|euclidean|cholesky|solve|inverse|geqrf|ormqr"
)
_NO_ARITHMETIC = "c10d", "_c10d_functional", "_c10d_functional_autograd", "profiler", "prim"
_MOVES_NOTHING = re.compile(r"(new_)?empty|_unsafe_view|resize|is_|sym_|set_|record_stream|lift")
_READS_ITS_RESULT = "embedding", "index", "index_select", "gather", "take"
_READS_NOTHING = re.compile(r"new_|.*_like$|fill_$|zero_$")
_TAGS_OF_VALUES = torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape


class Operator:
    def __init__(self, func: Any) -> None:
        schema = getattr(func, "_schema", None)  # a higher-order operator has none
        self.name: str = schema.name if schema else func.name()
        library, _, self._short = self.name.rpartition("::")
        packet = getattr(func, "_overloadpacket", func)
        self._key = getattr(_aten, _SAME_WORK[self.name]) if self.name in _SAME_WORK else packet
        is_foreign = library not in ("aten", *_NO_ARITHMETIC)
        self._is_heavy = is_foreign or bool(_HEAVY.search(self._short))
        tags = getattr(func, "tags", ())
        self._reads_values = any(tag in tags for tag in _TAGS_OF_VALUES)
        self._is_idle = (
            getattr(func, "is_view", False)
            or torch.Tag.inplace_view in tags
            or library in ("profiler", "prim")
            or (library == "aten" and bool(_MOVES_NOTHING.match(self._short)))
        )
        self._is_composite = bool(schema) and _is_only_composite(func)

    def is_made_of_others(self, args: tuple[Any, ...]) -> bool:
        """Autograd takes these apart before any mode sees them, but inference mode skips it."""
        if not self._is_composite or self._is_idle or self._key in flop_registry:
            return False
        return all(one.layout is torch.strided and not one.is_nested for one in _tensors(args))

    def depends_on_values(self, args: tuple[Any, ...]) -> bool:
        if self._short == "index":  # only a mask makes its shape vary
            return any(one.dtype in (torch.bool, torch.uint8) for one in _tensors(args[1:]))
        return self._reads_values

    def figures(self, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Figures:
        if self._is_idle:
            return []
        inputs, outputs = list(_tensors((*args, *kwargs.values()))), list(_tensors((result,)))
        if not (every := outputs + inputs):
            return []
        device = device_name(every[0].device)
        found: Figures = [(BYTES, device, self._bytes(inputs, outputs))]
        is_dense = all(one.layout is torch.strided for one in inputs)
        if (formula := flop_registry.get(self._key)) is None or not is_dense:
            is_heavy = self._is_heavy or formula is not None
            return [*found, (UNCOUNTED if is_heavy else NO_FORMULA, self.name, 1)]
        kind = kind_of_work(_precision(self._short, inputs), device)
        return [*found, (FLOPS, kind, formula(*args, **kwargs, out_val=result))]

    def _bytes(self, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> int:
        """Each input is read once and each output written once."""
        written = sum(map(_size_of, outputs))
        if self._short in _READS_ITS_RESULT:
            return 2 * written + sum(map(_size_of, inputs[1:]))
        skipped = self._short == "copy_" or bool(_READS_NOTHING.match(self._short))
        return written + sum(map(_size_of, {id(one): one for one in inputs[skipped:]}.values()))


operator_of = functools.lru_cache(maxsize=8192)(Operator)


def _is_only_composite(func: Any) -> bool:
    name, keys = func.name(), torch._C.DispatchKey
    if not torch._C._dispatch_has_kernel(name):
        return False
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, name)
    own = keys.CPU, keys.CUDA, keys.CompositeExplicitAutograd
    return has_kernel(keys.CompositeImplicitAutograd) and not any(map(has_kernel, own))


def _tensors(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _size_of(tensor: torch.Tensor) -> int:
    if tensor.is_nested or tensor.is_mkldnn:
        return tensor.numel() * tensor.element_size()
    return sum(
        # A dimension that is expanded takes no memory.
        prod(size for size, stride in zip(part.shape, part.stride(), strict=True) if stride)
        * part.element_size()
        for part in dense_parts(tensor)
    )


def _precision(operator: str, inputs: list[torch.Tensor]) -> str:
    first = inputs[0]
    if first.dtype is torch.float32 and first.is_cuda and _allows_tf32("conv" in operator):
        return "tf32"
    return str(first.dtype).removeprefix("torch.")


def _allows_tf32(is_convolution: bool) -> bool:
    """Reading the older flags raises once a program has set the newer ones."""
    backends: Any = torch.backends
    if hasattr(backends.cudnn, "conv"):
        newer = backends.cudnn.conv if is_convolution else backends.cuda.matmul
        return bool(newer.fp32_precision == "tf32")
    return bool((backends.cudnn if is_convolution else backends.cuda.matmul).allow_tf32)
