"""What a result was measured on, and how much memory is left there."""

import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from time import perf_counter_ns

from scopeline._model.cpu_peaks import processor_name
from scopeline._native import VERSION
from scopeline.bench._measurement import Value


def describe_machine(device: str) -> dict[str, Value]:
    loaded = (name for name in ("numpy", "torch", "transformers") if sys.modules.get(name))
    return {
        "cpu": processor_name(),
        "cores": len(os.sched_getaffinity(0)),
        "gpu": sys.modules["torch"].cuda.get_device_name() if device == "cuda" else None,
        "system": platform.platform(),
        "python": platform.python_version(),
        "scopeline": VERSION,
        **{name: str(sys.modules[name].__version__) for name in loaded},
    }


def loop_ns() -> int:
    """The time of some fixed work, which says how fast the core is at this moment."""

    def once() -> int:
        start = perf_counter_ns()
        sum(range(10_000))
        return perf_counter_ns() - start

    return min(once() for _ in range(3))


def free_bytes(device: str) -> int:
    if device == "cuda":
        cuda = sys.modules["torch"].cuda
        cuda.empty_cache()
        return int(cuda.mem_get_info()[0])
    free = _figure(Path("/proc/meminfo"), "MemAvailable:") * 1024
    # In a container, the kernel kills at the group's limit, whatever the machine has left.
    for folder, limit, used in (
        ("/sys/fs/cgroup", "memory.max", "anon"),
        ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
    ):
        with suppress(OSError, ValueError):  # no such group, or no limit
            most = int(Path(folder, limit).read_text())
            free = min(free, most - _figure(Path(folder, "memory.stat"), used))
    return free


def shortage(needed: int, device: str) -> str | None:
    free = free_bytes(device)
    if needed <= free:
        return None
    return f"about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free"


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch raises RuntimeError, on the CPU with no type of its own."""
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError)
        and re.search("out of memory|can't allocate memory", str(error)) is not None
    )


def _figure(file: Path, key: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(key) + 1])
