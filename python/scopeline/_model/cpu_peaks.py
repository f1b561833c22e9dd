"""The peaks that have been measured for a processor, kept in the user's cache."""

import json
import os
import platform
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_LIFETIME = 30 * 86400  # seconds. Libraries get faster.


def processor_name() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return model[1] if model else platform.machine()


class Processor(NamedTuple):
    name: str
    threads: int

    @staticmethod
    def own(threads: int) -> "Processor":
        return Processor(processor_name(), min(threads, len(os.sched_getaffinity(0))))

    def key_of(self, peak: str) -> str:
        return f"{peak} with {self.threads} threads"

    @property
    def file(self) -> Path:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        name = re.sub(r"\W+", "-", f"{self.name} {self.threads} threads")
        return Path(cache, "scopeline", f"{name}.json")


def cached_peaks(processor: Processor) -> dict[str, float]:
    """FLOPs a second by dtype, and under "bytes" the bandwidth."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        if time.time() - processor.file.stat().st_mtime < _LIFETIME:
            saved = json.loads(processor.file.read_bytes())
            return {name: float(peak) for name, peak in saved.items()}
    return {}


def keep_peaks(processor: Processor, peaks: dict[str, float]) -> None:
    with suppress(OSError):
        processor.file.parent.mkdir(parents=True, exist_ok=True)
        processor.file.write_text(json.dumps(cached_peaks(processor) | peaks))
