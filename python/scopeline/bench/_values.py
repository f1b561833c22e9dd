"""Checks that the two sides of a comparison return the same values."""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scopeline.bench._state import preserved

_PYTHON_EPSILON = float(np.finfo(np.float32).eps)  # a float is often a float32 tensor's item()
_TF32_EPSILON = 2.0**-10
_DEEPEST = 20


class _Numbers(NamedTuple):
    array: NDArray[Any]
    epsilon: float  # 0 for whole numbers


class _Opaque(NamedTuple):
    kind: str


Leaves = dict[str, object]  # by their place in the result, such as "[0]['logits']"


def check_same_values(a: Callable[[], object], b: Callable[[], object]) -> list[str]:
    """Raises if they differ. Gives a warning for what could not be checked."""
    # In a buffer that they share, the first side's values would fill what the second leaves out.
    after, before = _result_of(b), _result_of(a)
    if (before.get("", ...) is None) != (after.get("", ...) is None):
        return ["Only one side returns a value, so the results were not checked."]
    if difference := _difference(before, after):
        if _difference(before, _result_of(a)):
            return ["The first side returns other values each time, so they were not checked."]
        raise ValueError(
            f"the two sides return different values: {difference}. If that is intended, give "
            "check=False"
        )
    kinds = sorted({leaf.kind for leaf in before.values() if isinstance(leaf, _Opaque)})
    return [f"Results of type {', '.join(kinds)} were not checked."] * bool(kinds)


def _result_of(function: Callable[[], object]) -> Leaves:
    """From the same random state each time, and copied, since both sides may fill one buffer."""
    with preserved():
        return dict(_leaves(function(), "", 0))


def _leaves(value: Any, place: str, depth: int) -> Iterator[tuple[str, object]]:
    if depth < _DEEPEST and (members := _members(value)) is not None:
        for name, member in members.items():
            yield from _leaves(member, place + name, depth + 1)
    else:
        yield place, _leaf(value)


def _members(value: Any) -> dict[str, object] | None:
    if isinstance(value, Mapping):
        return {f"[{key!r}]": member for key, member in value.items()}
    if isinstance(value, list | tuple) and not _are_numbers(value):
        return {f"[{at}]": member for at, member in enumerate(value)}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{one.name}": getattr(value, one.name) for one in dataclasses.fields(value)}
    return None


def _are_numbers(values: list[Any] | tuple[Any, ...]) -> bool:
    return all(isinstance(value, int | float | np.number) for value in values)


def _leaf(value: Any) -> object:
    if value is None or isinstance(value, str | bytes | bytearray | set | frozenset):
        return value.copy() if isinstance(value, bytearray | set) else value
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _of_tensor(torch, value)
    is_python = isinstance(value, int | float | complex) or (
        isinstance(value, list | tuple) and _are_numbers(value)
    )
    if not is_python and not hasattr(value, "__array__"):
        return _Opaque(type(value).__name__)
    try:
        array = np.asarray(value).copy()
    except (TypeError, ValueError):  # as for an array on a GPU
        return _Opaque(type(value).__name__)
    if array.dtype.kind in "fc":
        return _Numbers(array, _PYTHON_EPSILON if is_python else float(np.finfo(array.dtype).eps))
    is_exact = array.dtype.kind in "biuSUmM" or is_python
    return _Numbers(array, 0) if is_exact else _Opaque(type(value).__name__)


def _of_tensor(torch: Any, tensor: Any) -> object:
    if tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        return _Opaque("Tensor")
    dense = tensor.detach().to_dense()
    if not dense.is_floating_point() and not dense.is_complex():
        return _Numbers(dense.numpy(force=True).copy(), 0)
    may_be_tf32 = dense.is_cuda and dense.dtype is torch.float32
    epsilon = _TF32_EPSILON if may_be_tf32 else torch.finfo(dense.dtype).eps
    wide = dense.float() if dense.element_size() < 4 else dense  # NumPy has no bfloat16
    return _Numbers(wide.numpy(force=True).copy(), epsilon)


def _difference(before: Leaves, after: Leaves) -> str | None:
    if only := sorted(before.keys() ^ after.keys()):
        return f"only one has result{only[-1]}"
    for place, old in before.items():
        new = after[place]
        if isinstance(old, _Opaque) and isinstance(new, _Opaque):
            continue
        if isinstance(old, _Numbers) and isinstance(new, _Numbers):
            if how := _how_numbers_differ(old, new):
                return f"result{place} {how}"
        elif type(old) is not type(new) or old != new:
            return f"result{place} differs"
    return None


def _how_numbers_differ(before: _Numbers, after: _Numbers) -> str | None:
    """Half of the coarser dtype's digits must agree, which allows another order of sums."""
    old, new = before.array, after.array
    if old.shape != new.shape:
        return f"has the shape {old.shape} before and {new.shape} after"
    tolerance = max(before.epsilon, after.epsilon) ** 0.5
    if tolerance and {old.dtype.kind, new.dtype.kind} <= set("biufc"):
        old, new = (one.astype(np.promote_types(one.dtype, np.float32)) for one in (old, new))
        # A value near zero has the rounding error of the usual ones that cancelled in it.
        sizes = np.abs(old[np.isfinite(old) & (old != 0)])
        usual = float(np.median(sizes)) if sizes.size else 0
        apart = ~np.isclose(new, old, tolerance, tolerance * usual, equal_nan=True)
    else:
        apart = np.asarray(old != new)
    if not apart.any():
        return None
    example = f"{old[apart].flat[0]!s} before and {new[apart].flat[0]!s} after"
    if old.size == 1:
        return f"is {example}"
    return f"differs in {apart.sum():,} of {old.size:,} values, such as {example}"
