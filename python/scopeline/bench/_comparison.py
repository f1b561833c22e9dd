"""What compare() and `scopeline diff` give."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from scopeline._model.suggestions import unknown_path
from scopeline._native import Style
from scopeline._report.printing import LOG_WIDTH

Verdict = Literal["slower", "faster", "unchanged", "unknown", "new", "vanished"]

WHOLE = "(whole)"
FALSE_ALARM_RATE = 0.01


@dataclass(frozen=True)
class Change:
    """One scope on both sides. The ratio is after over before, so above 1 is slower."""

    __module__ = "scopeline.bench"

    parts: tuple[str, ...]  # empty for the whole
    _device: str = field(repr=False)
    _cell: str | None = field(repr=False)  # in a diff of sweeps
    verdict: Verdict
    before_ns: float | None
    after_ns: float | None
    before_calls: float | None
    after_calls: float | None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def path(self) -> str:
        return "/".join(self.parts) if self.parts else WHOLE


@dataclass(frozen=True)
class Comparison:
    """`comparison["attention/gemm0"]` is a Change. All intervals hold together, at 99%."""

    __module__ = "scopeline.bench"

    changes: tuple[Change, ...]  # in tree order, each whole before its scopes
    _per: str = field(repr=False)  # what the times are of: a "call", a "step" or a "run"
    _sample: str = field(repr=False)  # "round" if the sides were interleaved, or else "run"
    _samples: tuple[int, int] = field(repr=False)  # before and after
    _notes: tuple[str, ...] = field(default=(), repr=False)  # the method
    warnings: tuple[str, ...] = ()

    @property
    def whole(self) -> Change:
        return self[()]

    @property
    def flagged(self) -> tuple[Change, ...]:
        """Those that are slower or faster."""
        return tuple(change for change in self.changes if change.verdict in ("slower", "faster"))

    def __getitem__(self, path: str | tuple[str, ...]) -> Change:
        for change in self.changes:
            if path in (change.path, change.parts):
                return change
        raise unknown_path(path, [change.path for change in self.changes])

    def __contains__(self, path: object) -> bool:
        return any(path in (change.path, change.parts) for change in self.changes)

    def __iter__(self) -> Iterator[str]:
        """The paths, as a Profile gives its own."""
        return iter(dict.fromkeys(change.path for change in self.changes))

    def __str__(self) -> str:
        from scopeline.bench._comparison_text import comparison_text

        return comparison_text(self, Style(LOG_WIDTH))


def verdict_of(interval: tuple[float, float] | None, tolerance: float) -> Verdict:
    if interval is None:
        return "unknown"
    low, high = interval
    if low > 1 + tolerance:
        return "slower"
    return "faster" if high < 1 / (1 + tolerance) else "unchanged"
