"""What measure() and sweep() return."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from scopeline._native import Style
from scopeline._report.printing import LOG_WIDTH

Value = str | int | float | bool | None


@dataclass(frozen=True)
class ScopeTime:
    """A scope's mean part in one call of what was measured. On CUDA, its stream time."""

    __module__ = "scopeline.bench"

    parts: tuple[str, ...]
    calls: float
    total_ns: float
    self_ns: float
    percent: float

    @property
    def path(self) -> str:
        return "/".join(self.parts)


@dataclass(frozen=True)
class Measurement:
    """The time of one call. Rates follow from the median; what was not measured is None."""

    __module__ = "scopeline.bench"

    parameters: Mapping[str, Value]  # of its cell in a sweep
    threads: int | None
    median_ns: float
    low_ns: float  # a 95% interval for the median
    high_ns: float
    p99_ns: float
    mean_ns: float
    samples: int
    calls_per_sample: int
    host_ns: float | None  # on CUDA: what it takes the host to queue a call
    floor_ns: float | None  # on CUDA: the time of an empty pair of events, not subtracted
    tokens: int | None
    flops: int | None
    peak_gflops: float | None
    flags: tuple[str, ...]
    scopes: tuple[ScopeTime, ...]  # in tree order
    settings: Mapping[str, Value]

    @property
    def calls_per_second(self) -> float:
        return 1e9 / self.median_ns

    @property
    def tokens_per_second(self) -> float | None:
        return None if self.tokens is None else self.tokens * self.calls_per_second

    @property
    def gflops(self) -> float | None:
        return None if self.flops is None else self.flops / self.median_ns

    @property
    def percent_of_peak(self) -> float | None:
        if self.gflops is None or not self.peak_gflops:
            return None
        return 100 * self.gflops / self.peak_gflops

    def __str__(self) -> str:
        from scopeline.bench._sweep_text import measurement_text

        return measurement_text(self, Style(LOG_WIDTH))


@dataclass(frozen=True)
class Sweep:
    """A Measurement for each cell that finished. The warnings name those that did not."""

    __module__ = "scopeline.bench"

    name: str
    _cells: tuple[Measurement, ...]
    machine: Mapping[str, Value]
    started: str  # in ISO 8601; it tells the runs of one file apart
    warnings: tuple[str, ...] = ()
    interrupted: bool = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON Lines that load() and `scopeline diff` read, gzipped if it ends in .gz."""
        from scopeline.bench._results_file import save

        save(self, os.fsdecode(path))

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, position: int) -> Measurement:
        return self._cells[position]

    def __str__(self) -> str:
        from scopeline.bench._sweep_text import sweep_text

        return sweep_text(self, Style(LOG_WIDTH))


def coordinates(cell: Measurement) -> dict[str, Value]:
    """What places a cell in its sweep."""
    return {**cell.parameters, "threads": cell.threads}


def spelled(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items() if value is not None)
