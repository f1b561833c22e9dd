"""The process's global settings: noted in results, and put back after a benchmark."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import threadpoolctl
from threadpoolctl import ThreadpoolController

from scopeline.bench._measurement import Value

# Under torch.backends. Setting one may change those after it.
_TORCH_FLAGS = (
    "cudnn.allow_tf32",
    "fp32_precision",
    "cuda.matmul.fp32_precision",
    "mkldnn.matmul.fp32_precision",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cudnn.benchmark",
)


@contextmanager
def preserved(threads: int | None = None) -> Iterator[None]:
    """Runs a block on `threads` threads. What it does to the global state is undone."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        torch = sys.modules.get("torch")
        if torch:
            _preserve_torch(torch, undo)
        if threads:
            _check_threadpoolctl()
        undo.enter_context(ThreadpoolController().limit(limits=threads))
        if torch and threads:
            torch.set_num_threads(threads)
        yield


def current_threads(library: str) -> int | None:
    if library == "torch":
        return int(sys.modules["torch"].get_num_threads())
    pools = ThreadpoolController().select(user_api="blas").info()
    return max((pool["num_threads"] for pool in pools), default=None)


def likely_library() -> str:
    """What a user's function computes with."""
    return "torch" if sys.modules.get("torch") else "numpy"


def torch_settings() -> dict[str, Value]:
    torch = sys.modules["torch"]
    matmul = torch.backends.cuda.matmul
    precision = getattr(matmul, "fp32_precision", None)
    return {
        "grad": torch.is_grad_enabled(),
        "tf32": matmul.allow_tf32 if precision is None else precision == "tf32",
    }


def _check_threadpoolctl() -> None:
    """An older one does not see the BLAS of NumPy 2, and would leave its threads as they are."""
    version = tuple(map(int, threadpoolctl.__version__.split(".")[:2]))
    if version < (3, 5) and not np.__version__.startswith("1."):
        raise ValueError("to set the threads of NumPy 2: pip install 'threadpoolctl>=3.5'")


def _preserve_torch(torch: Any, undo: ExitStack) -> None:
    def keep(get: Callable[[], Any], put: Callable[[Any], Any]) -> None:
        # Flags come and go between releases, and the older ones raise once the newer are used.
        with suppress(AttributeError, RuntimeError):
            undo.callback(_put_back, get, put, get())

    for flag in reversed(_TORCH_FLAGS):
        keep(partial(attrgetter(flag), torch.backends), partial(_set_flag, torch.backends, flag))
    keep(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision)
    keep(torch.get_default_dtype, torch.set_default_dtype)
    keep(torch.is_grad_enabled, torch.set_grad_enabled)
    # Always: its getter reads OpenMP's count, and its setter sets MKL's and its own too.
    undo.callback(torch.set_num_threads, torch.get_num_threads())
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    if torch.cuda.is_initialized():
        device = torch.cuda.current_device()
        undo.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state(device), device)


def _put_back(get: Callable[[], Any], put: Callable[[Any], Any], value: Any) -> None:
    """Only if it changed, since setting a flag even to its own value can change another."""
    with suppress(RuntimeError):
        if get() == value:
            return
    put(value)


def _set_flag(backends: Any, flag: str, value: Any) -> None:
    owner, _, name = flag.rpartition(".")
    setattr(attrgetter(owner)(backends) if owner else backends, name, value)
