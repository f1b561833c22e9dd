"""What compare() and `scopeline diff` give, and how it reads as text or Markdown."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from scopeline._model.suggestions import unknown_path
from scopeline._model.table import Table
from scopeline._native import DEFAULT_TOP, Style, lay_out, paragraph, printable
from scopeline._report.formatting import counted, duration, rate
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_markdown import as_markdown, escaped

Verdict = Literal["slower", "faster", "unchanged", "unknown", "new", "vanished"]

WHOLE = "(whole)"
FALSE_ALARM_RATE = 0.01
_MOST_UNCHANGED = 1.25
_NEGLIGIBLE = 0.02  # of the largest change

_COLUMNS = {
    **{"cell": str, "path": str, "parts": tuple, "device": str, "verdict": str},
    **dict.fromkeys(("ratio", "low", "high", "before_ns", "after_ns"), float),
    **dict.fromkeys(("before_calls", "after_calls"), float),
    "per": str,
}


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
    _is_of_means: bool = field(default=False, repr=False)  # where the others are of medians
    _runs_needed: int | None = field(default=None, repr=False)  # a side, to show that it is slower
    _share: float = field(default=1, repr=False)  # the most that it took of any run
    _is_scaled: bool = field(default=False, repr=False)  # to one speed of the machine
    _at_one_speed: "Change | None" = field(default=None, repr=False)
    _likely_most: float | None = field(default=None, repr=False)  # of a whole's ratio, at 95%

    @property
    def _key(self) -> tuple[str | None, tuple[str, ...], str]:
        return self._cell, self.parts, self._device

    @property
    def _is_flagged(self) -> bool:
        return self.verdict in ("slower", "faster")

    @property
    def path(self) -> str:
        return "/".join(self.parts) if self.parts else WHOLE


@dataclass(frozen=True)
class Gate:
    limit: float
    outcome: Literal["passed", "failed", "cannot tell"]
    reason: str

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}: {self.reason}."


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
    _sides: tuple[str, str] | None = field(default=None, repr=False)  # their names
    _filters: tuple[str, ...] = field(default=(), repr=False)
    _gate: Gate | None = field(default=None, repr=False)

    @property
    def whole(self) -> Change:
        return self[()]

    @property
    def flagged(self) -> tuple[Change, ...]:
        """Those that are slower or faster."""
        return tuple(change for change in self.changes if change._is_flagged)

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
        return comparison_text(self, Style(LOG_WIDTH))


def judged(change: Change, interval: tuple[float, float] | None, tolerance: float) -> Change:
    """With its interval, and the verdict that follows."""
    if change.before_ns is None or change.after_ns is None:
        return replace(change, verdict="new" if change.before_ns is None else "vanished")
    if interval is None:
        return change
    low, high = interval
    is_slower, is_faster = low > 1 + tolerance, high < 1 / (1 + tolerance)
    verdict: Verdict = "slower" if is_slower else "faster" if is_faster else "unchanged"
    return replace(change, verdict=verdict, low=low, high=high)


def unless_too_large(change: Change, ratio: float) -> Change:
    """A large change that may be noise is not "unchanged"."""
    is_small = 1 / _MOST_UNCHANGED <= ratio <= _MOST_UNCHANGED
    return (
        change if is_small or change.verdict != "unchanged" else replace(change, verdict="unknown")
    )


def is_per_own_call(comparison: Comparison) -> bool:
    """Whether each scope's time is that of its mean call, and the whole's that of a run."""
    has_cells = any(change._cell is not None for change in comparison.changes[:1])
    return (comparison._per, comparison._sample, has_cells) == ("call", "run", False)


def moved_by_itself(comparison: Comparison) -> dict[Change, float]:
    """The time that each gained, less what its children gained."""
    own: defaultdict[object, float] = defaultdict(float)
    per_own_call = is_per_own_call(comparison)
    scaled = {(one._cell, one._device) for one in comparison.changes if one._is_scaled}
    for change in comparison.changes:
        is_scaled = (change._cell, change._device) in scaled
        times = change._at_one_speed if is_scaled and change._at_one_speed else change
        before, after = times.before_ns or 0, times.after_ns or 0
        if per_own_call:
            before, after = before * (change.before_calls or 1), after * (change.after_calls or 1)
        own[change._cell, change._device, change.parts] += after - before
        if change.parts:
            own[change._cell, change._device, change.parts[:-1]] -= after - before
    return {one: own[one._cell, one._device, one.parts] for one in comparison.changes}


def comparison_table(comparison: Comparison) -> Table:
    whole_per = "run" if is_per_own_call(comparison) else comparison._per
    rows = (
        vars(change)
        | {"cell": change._cell, "path": change.path, "device": change._device}
        | {"per": comparison._per if change.parts else whole_per}
        for change in comparison.changes
    )
    return Table(_COLUMNS, ({key: row[key] for key in _COLUMNS} for row in rows))


def comparison_text(comparison: Comparison, style: Style, top: int | None = DEFAULT_TOP) -> str:
    blocks = [paragraph(summary_of(comparison), style)]
    shown, notes = largest_changes(comparison, top)
    for cell, rows in _rows_by_cell(shown).items():
        lines = [(printable(row["scope"]), list(row.values())[1:], 0.0) for row in rows]
        title = paragraph(printable(cell), style) if cell else ""
        blocks.append(title + lay_out(list(rows[0]), lines, style))
    notes += [*comparison._filters, *notes_of(comparison)]
    if style.warnings:
        notes += [str(comparison._gate)] if comparison._gate else []
        notes += [f"warning: {warning}" for warning in comparison.warnings]
    return "\n".join([*blocks, "".join(paragraph(printable(note), style) for note in notes)])


def comparison_markdown(comparison: Comparison, top: int | None = DEFAULT_TOP) -> Iterator[str]:
    yield f"**{summary_of(comparison)}**\n"
    if comparison._gate:
        yield f"\n{escaped(str(comparison._gate))}\n"
    shown, notes = largest_changes(comparison, top)
    for cell, rows in _rows_by_cell(shown).items():
        yield f"\n{escaped(cell)}\n\n" if cell else "\n"
        yield from as_markdown(Table(dict.fromkeys(rows[0], str), rows), ["scope"])
    for note in *notes, *comparison._filters, *notes_of(comparison), *comparison.warnings:
        yield f"\n{escaped(note)}\n"


def label_of(change: Change) -> str:
    return change.path + " [gpu]" * (change._device == "gpu")


def percent_change(ratio: float) -> str:
    if ratio >= 10:
        return f"{ratio:.0f}x" if ratio < 1000 else "huge"
    return f"{100 * (ratio - 1):+.{int(abs(ratio - 1) < 0.0995)}f}%"


def summary_of(comparison: Comparison) -> str:
    counts = Counter[str](change.verdict for change in comparison.changes)
    order = "slower", "faster", "new", "vanished", "unchanged", "unknown"
    found = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in order if counts[verdict])
    before, after = comparison._samples
    if comparison._sample == "round":
        basis = f"{before:,} interleaved rounds"
    else:
        basis = f"{counted(before, 'run')} against {after:,}"
    return f"Time per {comparison._per}, from {basis}: {found}."


def notes_of(comparison: Comparison) -> list[str]:
    method = "The intervals hold all together at 99%; unchanged means that no change was shown."
    has_intervals = any(change.low is not None for change in comparison.changes)
    whole = [f"{WHOLE} is the time of a run."] * is_per_own_call(comparison)
    return [*whole, *[method] * has_intervals, *comparison._notes]


def largest_movers(own: dict[Change, float], most: int) -> list[Change]:
    """The scopes that changed most by themselves, without any that only pass a change upwards."""
    news = [change for change in own if change.parts and change.verdict != "unchanged"]
    largest = heapq.nlargest(most, news, key=lambda change: abs(own[change]))
    return [one for one in largest if abs(own[one]) > _NEGLIGIBLE * abs(own[largest[0]])]


def largest_changes(comparison: Comparison, top: int | None) -> tuple[Sequence[Change], list[str]]:
    """In their order: every whole, what moved most by itself, and then what is flagged."""
    changes = comparison.changes
    scopes = [change for change in changes if change.parts]
    if top is None or len(scopes) <= top:
        return changes, []

    own = moved_by_itself(comparison)  # or the ancestors of one slow scope would fill the list
    movers = set(largest_movers(own, top))

    def weight(change: Change) -> tuple[bool, bool, float]:
        return change in movers, change._is_flagged, abs(own[change])

    kept = set(map(id, heapq.nlargest(top, scopes, key=weight)))
    note = f"{len(scopes) - top:,} scopes that moved less by themselves are not shown"
    remedy = "--top 0 shows all" if comparison._sample == "run" else "`changes` has all"
    shown = [change for change in changes if not change.parts or id(change) in kept]
    return shown, [f"{note}: {remedy}."]


def _rows_by_cell(changes: Sequence[Change]) -> dict[str | None, list[dict[str, str]]]:
    """Without the columns that say nothing."""
    rows = [_row(change) for change in changes]
    kept = [key for row in rows[:1] for key in row if any(each[key] for each in rows)]
    by_cell: dict[str | None, list[dict[str, str]]] = {}
    for change, row in zip(changes, rows, strict=True):
        by_cell.setdefault(change._cell, []).append({key: row[key] for key in kept})
    return by_cell


def _row(change: Change) -> dict[str, str]:
    low, high, calls = change.low, change.high, (change.before_calls, change.after_calls)
    before, after = map(rate, calls)
    return {
        "scope": label_of(change),
        "calls": f"{before} to {after}" if None not in calls and before != after else "",
        "before": duration(change.before_ns),
        "after": duration(change.after_ns),
        "change": "" if change.ratio is None else percent_change(change.ratio),
        "from": "" if low is None else percent_change(low),
        "to": "" if high is None else percent_change(high),
        "verdict": change.verdict,
    }
