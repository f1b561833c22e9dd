"""One line of a profile."""

from __future__ import annotations

from scopeline._model.record import Record

Spread = tuple[int, int, float, float, int, int, int]
GpuValues = tuple[int, int, int, int, int, float]
RowValues = tuple[
    tuple[str, ...],
    bool,
    int | None,
    int | None,
    int,
    int,
    int,
    int,
    float,
    Spread | None,
    GpuValues | None,
    str | None,
]


class GpuTimes(Record):
    """The calls of a row that were measured on the GPU. Their total is the row's gpu_ns."""

    __slots__ = ("calls", "self_ns", "min_ns", "max_ns", "mean_ns")  # noqa: RUF023

    calls: int
    self_ns: int
    min_ns: int
    max_ns: int
    mean_ns: float


class Row(Record):
    """What was measured at one path, or under one name. What was not measured is None."""

    __slots__ = (
        *("path", "parts", "name", "device", "thread", "rank"),
        *("calls", "open", "total_ns", "self_ns"),
        *("min_ns", "max_ns", "mean_ns", "std_ns", "p50_ns", "p90_ns", "p99_ns"),
        *("percent", "gpu_ns", "gpu", "category"),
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


def make_row(values: RowValues) -> Row:
    parts, on_gpu, thread, rank, calls, still_open, total_ns, self_ns = values[:8]
    percent, spread, gpu, category = values[8:]
    return Row._of(
        *("/".join(parts), parts, parts[-1], "gpu" if on_gpu else "cpu", thread, rank),
        *(calls, still_open, total_ns, self_ns),
        *(spread or (None,) * 7),
        percent,
        *((gpu[0], GpuTimes._of(*gpu[1:])) if gpu else (None, None)),
        category,
    )


def zero_row(parts: tuple[str, ...]) -> Row:
    spread = 0, 0, 0.0, 0.0, 0, 0, 0
    return make_row((parts, False, None, None, 0, 0, 0, 0, 0.0, spread, None, None))
