"""One line of a profile."""

from __future__ import annotations

from scopeline._model.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Figure(Record):
    """What a collector measured in a row's own scope, and not in those inside it."""

    __slots__ = ("group", "is_peak", "name", "per_second", "value")

    group: str
    name: str
    value: float  # an int if it is whole
    is_peak: bool
    per_second: float | None  # of the row's total time


class GpuTimes(Record):
    """The calls of a row that were measured on the GPU. Their total is the row's gpu_ns."""

    __slots__ = ("calls", "self_ns", "min_ns", "max_ns", "mean_ns")  # noqa: RUF023

    calls: int
    self_ns: int
    min_ns: int | None  # None where kernels were only added up
    max_ns: int | None
    mean_ns: float


class Row(Record):
    """What was measured at one path, or under one name. What was not measured is None."""

    __slots__ = (
        *("path", "parts", "name", "device", "thread", "rank"),
        *("calls", "open", "total_ns", "self_ns"),
        *("min_ns", "max_ns", "mean_ns", "std_ns", "p50_ns", "p90_ns", "p99_ns"),
        *("percent", "gpu_ns", "gpu", "category"),
        *("flops", "peak_bytes", "saved_bytes", "_figures"),
    )
    __module__ = "scopeline"

    path: str
    parts: tuple[str, ...]
    name: str
    device: str
    thread: int | None
    rank: int | None
    calls: int
    open: int
    total_ns: int
    self_ns: int
    min_ns: int | None
    max_ns: int | None
    mean_ns: float | None
    std_ns: float | None
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None
    percent: float
    gpu_ns: int | None
    gpu: GpuTimes | None
    category: str | None
    flops: int | None
    peak_bytes: int | None
    saved_bytes: int | None
    _figures: tuple[Figure, ...] | None

    @property
    def counts(self) -> Mapping[str, float]:
        """What count() added in this scope itself, by name. A whole total is an int."""
        from types import MappingProxyType

        own = (one for one in self._figures or () if one.group == "counts")
        return MappingProxyType({one.name: one.value for one in own})

    def __repr__(self) -> str:
        fields = super().__repr__()[:-1]
        return f"{fields}, counts={dict(self.counts)})" if self.counts else f"{fields})"


def zero_row(parts: tuple[str, ...]) -> Row:
    row = Row()
    row.__setstate__(
        {"path": "/".join(parts), "parts": parts, "name": parts[-1], "device": "cpu"}
        | dict.fromkeys(("calls", "open", "total_ns", "self_ns", "min_ns", "max_ns"), 0)
        | dict.fromkeys(("p50_ns", "p90_ns", "p99_ns"), 0)
        | dict.fromkeys(("mean_ns", "std_ns", "percent"), 0.0)
    )
    return row
