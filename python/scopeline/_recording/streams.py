"""Which CUDA stream a scope is timed on. No framework is imported, and none is initialised."""

from __future__ import annotations

import sys

from scopeline import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNKNOWN_DEVICE = -1
_DEFAULT_STREAM = 0

# The handle, the device, and the object that must outlive the scope.
Found = tuple[int, int, object]


def given_stream(stream: Any) -> tuple[int, int]:
    if hasattr(stream, "__cuda_stream__"):
        version, handle = stream.__cuda_stream__()
        if version != 0:
            raise ValueError(f"version {version} of __cuda_stream__ is unknown; only 0 is")
    elif getattr(getattr(stream, "device", None), "type", None) == "cuda" and hasattr(
        stream, "native_handle"
    ):
        handle = stream.native_handle  # torch.Stream
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(
            "stream must be a torch or CuPy stream, an object with __cuda_stream__, "
            f"an integer handle or None, not {type(stream).__name__}"
        )
    if not 0 <= handle < 2**64:
        raise ValueError(f"{handle} is no stream handle")
    device = getattr(stream, "device_index", getattr(stream, "device_id", None))
    return handle, device if isinstance(device, int) else _UNKNOWN_DEVICE


def current_stream() -> Found | None:
    """None where a guess could time the wrong stream. Called only once the driver is ready."""
    modules = sys.modules
    of_torch = _of_torch(modules["torch"]) if "torch" in modules else None
    of_cupy = _of_cupy(modules["cupy"]) if "cupy" in modules else None
    if of_torch and of_cupy:
        return of_cupy if of_torch[:2] == of_cupy[:2] else None
    # JAX keeps its streams to itself.
    otherwise = None if "jax" in modules else (_DEFAULT_STREAM, _UNKNOWN_DEVICE, None)
    return of_torch or of_cupy or otherwise


def _of_torch(torch: Any) -> Found | None:
    # Each route below would initialise CUDA, and a ROCm build answers with handles of its own.
    if not torch.cuda.is_initialized() or torch.version.hip:
        return None
    get_device = getattr(torch._C, "_cuda_getDevice", None)
    get_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    if get_device is None or get_stream is None:
        return torch.cuda.current_stream().cuda_stream, torch.cuda.current_device(), None
    _native.use_torch_getters(get_device, get_stream)
    device = get_device()
    return get_stream(device), device, None


def _of_cupy(cupy: Any) -> Found | None:
    if cupy.cuda.runtime.is_hip:
        return None
    stream = cupy.cuda.get_current_stream()
    return stream.ptr, cupy.cuda.runtime.getDevice(), stream
