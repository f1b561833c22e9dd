"""The memory behind a tensor, of any layout or subclass."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

_PLAIN = torch.Tensor, torch.nn.Parameter
_PARTS = {
    torch.sparse_coo: ("_indices", "_values"),
    torch.sparse_csr: ("crow_indices", "col_indices", "values"),
    torch.sparse_bsr: ("crow_indices", "col_indices", "values"),
    torch.sparse_csc: ("ccol_indices", "row_indices", "values"),
    torch.sparse_bsc: ("ccol_indices", "row_indices", "values"),
}


def dense_parts(tensor: Any) -> list[torch.Tensor]:
    if type(tensor) not in _PLAIN and hasattr(tensor, "__tensor_flatten__"):
        inner = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
        return [part for one in inner if isinstance(one, torch.Tensor) for part in dense_parts(one)]
    if (layout := tensor.layout) is torch.strided:
        return [tensor]
    return [getattr(tensor.detach(), name)() for name in _PARTS.get(layout, ())]


@contextmanager
def unnoticed() -> Iterator[None]:
    """Keeps what is asked of tensors from the program's modes and subclasses."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield
