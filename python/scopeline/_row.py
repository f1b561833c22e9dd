"""One line of a profile."""

from __future__ import annotations

Spread = tuple[int, int, float, float, int, int, int]

FIELDS = (
    *("path", "parts", "name", "device", "thread", "rank"),
    *("calls", "open", "total_ns", "self_ns"),
    *("min_ns", "max_ns", "mean_ns", "std_ns", "p50_ns", "p90_ns", "p99_ns"),
    *("percent", "gpu_ns", "gpu"),
)


class Row:
    """What was measured at one path, or under one name. What was not measured is None."""

    __slots__ = FIELDS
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
    gpu: None

    def __getstate__(self) -> dict[str, object]:
        return {field: getattr(self, field) for field in FIELDS}

    def __setstate__(self, state: dict[str, object]) -> None:
        for field in FIELDS:
            object.__setattr__(self, field, state.get(field))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Row cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a Row cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.parts, self.thread, self.calls, self.total_ns))

    def __repr__(self) -> str:
        shown = (
            f"{field}={value!r}"
            for field, value in self.__getstate__().items()
            if value is not None and field not in ("parts", "name")
        )
        return f"Row({', '.join(shown)})"


_SETTERS = [getattr(Row, field).__set__ for field in FIELDS]
_NO_SPREAD = (None,) * 7


def make_row(
    parts: tuple[str, ...],
    thread: int | None,
    calls: int,
    still_open: int,
    total_ns: int,
    self_ns: int,
    percent: float,
    spread: Spread | None,
) -> Row:
    values = (
        *("/".join(parts), parts, parts[-1], "cpu", thread, None),
        *(calls, still_open, total_ns, self_ns),
        *(spread or _NO_SPREAD),
        *(percent, None, None),
    )
    row = Row()
    for set_field, value in zip(_SETTERS, values, strict=True):
        set_field(row, value)
    return row


def zero_row(parts: tuple[str, ...]) -> Row:
    return make_row(parts, None, 0, 0, 0, 0, 0.0, (0, 0, 0.0, 0.0, 0, 0, 0))
