"""How something is to be timed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from numbers import Real

from scopeline._arguments import check_choice, check_count
from scopeline._build import IS_PURE
from scopeline._optional import needing
from scopeline._pure import WHY_NOTHING
from scopeline.bench._caches import cache_flusher
from scopeline.bench._measurement import Value
from scopeline.bench._timer import Timer

DTYPES = {"float32": 4, "float64": 8, "float16": 2, "bfloat16": 2}  # with their sizes
MOST_THREADS = 1024


@dataclass(frozen=True)
class Method:
    seconds: float
    device: str = "cpu"
    flush: bool = False
    graph: bool = False
    setup: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        if IS_PURE:
            raise NotImplementedError(f"nothing can be timed, because {WHY_NOTHING}")
        if not isinstance(self.seconds, Real) or not 0 < self.seconds < math.inf:
            raise ValueError(f"seconds must be a number above 0, not {self.seconds!r}")
        check_choice("device", self.device, ("cpu", "cuda"))
        if self.device == "cuda":
            _check_cuda()
        elif self.graph:
            raise ValueError("graph is for CUDA: choose that device, or leave it out")
        if self.setup is not None:
            check_callable("setup", self.setup)
            if self.graph:
                raise ValueError("a graph's replays cannot run setup: leave out one of them")

    def settings(self) -> dict[str, Value]:
        return {
            "device": self.device,
            "timer": "events" if self.device == "cuda" else "clock",
            "cache": "flushed" if self.flush else "warm",
            "launch": "graph" if self.graph else "direct",
            "seconds": float(self.seconds),
        }

    def timer(self, function: Callable[..., object]) -> Timer:
        if self.device == "cpu":
            return Timer(function, self.setup, cache_flusher() if self.flush else None)
        from scopeline.bench._cuda_timer import CudaTimer

        return CudaTimer(function, self.setup, self.flush, self.graph)


def check_threads(threads: int | None) -> int | None:
    return None if threads is None else check_count("threads", threads, 1, MOST_THREADS)


def check_callable(what: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{what} must be a function of no arguments, not {type(value).__name__}")
    if iscoroutinefunction(value) or isgeneratorfunction(value) or isasyncgenfunction(value):
        raise TypeError(f"calling {what} does not run it: give a function that runs it to its end")


def _check_cuda() -> None:
    with needing("torch", "timing on CUDA"):
        import torch
    if not torch.cuda.is_available():
        raise ValueError(
            f"PyTorch {torch.__version__} finds no CUDA device: choose the cpu, or check the "
            "driver and install a CUDA build of PyTorch"
        )
    torch.cuda.init()  # so that its generator's state can be kept
