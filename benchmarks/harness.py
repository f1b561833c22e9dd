"""Interleaved timing and the table of results."""

import mmap
import platform
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Sampler = Callable[[], float]

ROUNDS = 101


@dataclass(frozen=True)
class Result:
    what: str
    value: float
    unit: str
    limit: float | None = None
    aim: float | None = None
    detail: str = ""
    higher_is_better: bool = False
    digits: int = 3

    @property
    def met(self) -> bool:
        if self.limit is None:
            return True
        return self.value >= self.limit if self.higher_is_better else self.value <= self.limit

    def as_row(self) -> str:
        def figure(value: float | None) -> str:
            return "" if value is None else f"{float(f'{value:.{self.digits}g}'):g}{self.unit}"

        measured = f"**{figure(self.value)}**" + ("" if self.met else " (missed)")
        cells = self.what, measured, figure(self.limit), figure(self.aim), self.detail
        return "| " + " | ".join(cells) + " |"


def as_table(results: Iterable[Result]) -> str:
    header = ["| | Measured | Target | Aim | Medians |", "|---|---|---|---|---|"]
    return "\n".join(header + [result.as_row() for result in results])


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in info if line.startswith("model name")]
    processor = f"{len(models)} cores of an {models[0]}" if models else platform.machine()
    return f"{processor}, Python {platform.python_version()}"


def medians(samplers: Mapping[str, Sampler], rounds: int = ROUNDS) -> dict[str, float]:
    """Takes one sample of each in turn, so that a slow spell of the machine hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in samplers}
    for sampler in samplers.values():
        sampler()  # warm-up
    for round_number in range(rounds):
        names = list(samplers)
        for name in reversed(names) if round_number % 2 else names:
            samples[name].append(samplers[name]())
    return {name: statistics.median(values) for name, values in samples.items()}


def statement_timer(statements: list[str], names: Mapping[str, Any], count: int) -> Sampler:
    """Nanoseconds for each statement. They are written out 64 to a loop, which hides the loop."""
    body = [statements[at % len(statements)] for at in range(64)]
    source = "def run(loops):\n    for _ in range(loops):\n"
    source += "".join(f"        {statement}\n" for statement in body)
    namespace = dict(names)
    exec(source, namespace)
    run, loops = namespace["run"], max(count // 64, 1)

    def sample() -> float:
        start = time.perf_counter_ns()
        run(loops)
        return (time.perf_counter_ns() - start) / (64 * loops)

    return sample


def spin(seconds: float) -> None:
    """Lets a queue drain. Not a sleep: the core would wake up slow."""
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


def resident_megabytes(pid: int | str = "self") -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def skipped(what: str, reason: object) -> None:
    print(f"skipped {what}: {reason}", file=sys.stderr)
