"""Reads an array's metadata, without importing its framework and without touching its data."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

UNKNOWN = -1


class Kind(NamedTuple):
    device: Callable[[Any], str]
    reserved: Callable[[Any], int]  # the bytes of the buffer behind an array


class unnoticed:
    """Hides reads from a tensor subclass. It yields False in a trace, which would see them."""

    def __enter__(self) -> bool:
        native = getattr(sys.modules.get("torch"), "_C", None)
        self._disabled: Any = None
        if native is None:
            return True
        self._disabled = native.DisableTorchFunction()
        self._disabled.__enter__()
        return not native._is_tracing()

    def __exit__(self, *exception: object) -> None:
        if self._disabled is not None:
            self._disabled.__exit__(*exception)


def _numpy_reserved(array: Any) -> int:
    size = array.nbytes
    while (array := getattr(array, "base", None)) is not None:
        size = (
            len(array) if isinstance(array, bytes | bytearray) else getattr(array, "nbytes", size)
        )
    return int(size)


def _jax_device(array: Any) -> str:
    first = min(array.devices(), key=lambda device: device.id)
    return "cpu" if first.platform == "cpu" else f"{first.platform}:{first.id}"


_text = functools.lru_cache(maxsize=256)(str)

NUMPY_SCALAR = Kind(lambda _: "cpu", _numpy_reserved)
_KINDS = {
    ("numpy", "ndarray"): Kind(lambda _: "cpu", _numpy_reserved),
    ("numpy", "generic"): NUMPY_SCALAR,
    ("torch", "FakeTensor"): Kind(lambda _: "meta", lambda _: 0),
    ("torch", "Tensor"): Kind(lambda x: _text(x.device), lambda x: x.untyped_storage().nbytes()),
    ("cupy", "ndarray"): Kind(lambda x: f"cuda:{x.data.device_id}", lambda x: x.data.mem.size),
    ("jax", "Array"): Kind(_jax_device, lambda x: x.nbytes),
    ("jax", "PRNGKeyArray"): Kind(_jax_device, lambda x: x.nbytes),
    ("jax", "Tracer"): Kind(lambda _: "meta", lambda _: 0),
    ("jaxlib", "ArrayImpl"): Kind(_jax_device, lambda x: x.nbytes),
}


def _find_kind(cls: type) -> Kind | None:
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in cls.__mro__)
    return next((_KINDS[name] for name in names if name in _KINDS), None)


# None for anything but an array.
kind_of: Callable[[Any], Kind | None] = functools.lru_cache(maxsize=1024)(_find_kind)


@functools.lru_cache(maxsize=256)
def _dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")[:80]


def describe(array: Any, kind: Kind) -> tuple[str, str, tuple[int, ...]]:
    """Its dtype, device and dimensions."""
    try:
        dims = tuple([dim if type(dim) is int else UNKNOWN for dim in array.shape])
    except Exception:  # ragged, or not yet initialised
        dims = (UNKNOWN,)
    try:
        return _dtype_name(array.dtype), kind.device(array), dims
    except Exception:
        return "?", "", dims


def buffer_of(array: Any, kind: Kind) -> tuple[int, int, int] | None:
    """Its used bytes, reserved bytes and samples. None if it is sparse or has no memory."""
    try:
        if kind.device(array) == "meta":
            return None
        return (
            int(array.nbytes),
            int(kind.reserved(array)),
            int(array.shape[0]) if array.shape else 1,
        )
    except Exception:
        return None
