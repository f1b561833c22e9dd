"""What measure() returns, and what is said of it in text, in Markdown and on a page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from scopeline._native import Style, lay_out, paragraph, printable
from scopeline._report.formatting import duration, rate
from scopeline._report.printing import LOG_WIDTH
from scopeline._report.render.as_text import share_line

Value = str | int | float | bool | None
Parts = tuple[str, ...]

# Each flag's mark and meaning.
_FLAGS = {
    "noisy": ("~", "the middle half of the samples spans over 10% of the median"),
    "drift": ("/", "the first and last thirds of the samples are over 5% apart"),
    "unsteady": ("!", "it was still getting faster when the warm-up ended"),
    "launch-bound": ("<", "the host takes about as long to queue a call as the GPU to run it"),
}
_SAMPLES_FOR_P99 = 100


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
    bytes: int | None = None  # read and written
    peak_gbytes_per_second: float | None = None
    loop_ns: float | None = None  # of a fixed loop between the samples: the machine's speed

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
    def gbytes_per_second(self) -> float | None:
        return None if self.bytes is None else self.bytes / self.median_ns

    @property
    def percent_of_peak(self) -> float | None:
        """Of the one that bounds it."""
        return max(self._percents().values(), default=None)

    @property
    def bound(self) -> str | None:
        """If both peaks are known, the one that allows fewer calls: compute or bandwidth."""
        percents = self._percents()
        return max(percents, key=percents.__getitem__) if len(percents) > 1 else None

    def _percents(self) -> dict[str, float]:
        pairs = {
            "compute": (self.gflops, self.peak_gflops),
            "bandwidth": (self.gbytes_per_second, self.peak_gbytes_per_second),
        }
        return {
            key: 100 * own / peak for key, (own, peak) in pairs.items() if own is not None and peak
        }

    def __str__(self) -> str:
        style, (figures,) = Style(LOG_WIDTH), figures_of([self])
        text = paragraphs([key_values(coordinates(self) | dict(self.settings))], style)
        text += lay_out(["", *figures], [("call", list(figures.values()), 0)], style)
        lines = [
            share_line(printable(one.path), [rate(one.calls), duration(one.total_ns)], one.percent)
            for one in self.scopes
        ]
        if lines:
            text += "\n" + lay_out(["scope", "calls", "mean", "% call"], lines, style)
        return f"{text}\n{paragraphs(legend_of([self]), style)}"


def coordinates(cell: Measurement) -> dict[str, Value]:
    """What places a cell in its sweep."""
    return {**cell.parameters, "threads": cell.threads}


def key_values(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items() if value is not None)


def tree_order(paths: Iterable[Parts]) -> list[Parts]:
    """Each path once, under its parent. Siblings stay in the order of their first appearance."""
    distinct = dict.fromkeys(paths)
    places: dict[Parts, int] = {}

    def place(parts: Parts) -> list[int]:
        return [places.setdefault(parts[: depth + 1], len(places)) for depth in range(len(parts))]

    return sorted(distinct, key=place)


def figures_of(cells: Sequence[Measurement]) -> list[dict[str, str]]:
    """Without the columns that no cell has."""
    rows = []
    for cell in cells:
        reach = max(cell.high_ns - cell.median_ns, cell.median_ns - cell.low_ns) / cell.median_ns
        marks = "".join(_FLAGS[flag][0] for flag in cell.flags if flag in _FLAGS)
        peak = cell.percent_of_peak
        rows.append(
            {
                "median": duration(cell.median_ns),
                "+-": f"{marks}{100 * reach:.{int(reach < 0.0995)}f}%",
                "p99": duration(cell.p99_ns),
                "host": duration(cell.host_ns),
                "calls/s": _short(cell.calls_per_second),
                "tok/s": _short(cell.tokens_per_second),
                "GFLOP/s": _short(cell.gflops),
                "% peak": "-" if peak is None else f"{'b' * _is_of_bandwidth(cell)}{peak:.0f}%",
            }
        )
    kept = [key for key in rows[0] if any(row[key] != "-" for row in rows)]
    return [{key: row[key] for key in kept} for row in rows]


def _is_of_bandwidth(cell: Measurement) -> bool:
    return cell.bytes is not None and cell.bound != "compute"


def _short(value: float | None) -> str:
    if value is None:
        return "-"
    for suffix in "", "k", "M", "G":
        if value < 999.5:
            return f"{value:.3g}{suffix}"
        value /= 1000
    return f"{value:.0f}T"


def legend_of(cells: Sequence[Measurement], *, marks: bool = True) -> Iterator[str]:
    """`marks` is for a table that has the column +-, where the flags are marks."""
    if not cells:
        return
    if marks:
        yield "+-: how far a 95% interval for the median reaches."
    for flag, (mark, meaning) in _FLAGS.items():
        if any(flag in cell.flags for cell in cells):
            yield f"{mark} " * marks + f"{flag}: {meaning}."
    if (fewest := min(cell.samples for cell in cells)) < _SAMPLES_FOR_P99:
        yield f"With as few as {fewest} samples, p99 is little more than the slowest of them."
    if (most := max(cell.calls_per_sample for cell in cells)) > 1:
        yield f"p99 is of samples that are each the mean of up to {most:,} calls."
    peaks = {
        (cell.peak_gflops, cell.parameters.get("backend"), cell.threads): None
        for cell in cells
        if cell.peak_gflops
    }
    if peaks:
        listed = (
            f"{peak:,.1f} ({key_values({'backend': backend, 'threads': threads})})"
            for peak, backend, threads in peaks
        )
        yield f"Matrix-product peak in GFLOP/s: {', '.join(listed)}."
    if rates := [cell.peak_gbytes_per_second or 0 for cell in cells if _is_of_bandwidth(cell)]:
        span = " to ".join(dict.fromkeys(f"{one:,.1f}" for one in (min(rates), max(rates))))
        yield (
            "b " * marks + f"bandwidth: the peak is that of memory, {span} GB/s over as many bytes."
        )
    if any((cell.percent_of_peak or 0) > 100 for cell in cells):
        yield "Over 100% of peak: the machine was busy, or the call does less than stated."
    if floors := [cell.floor_ns for cell in cells if cell.floor_ns is not None]:
        yield f"An empty pair of events takes {duration(min(floors))}, which is left in."


def paragraphs(texts: Iterable[str], style: Style) -> str:
    return "".join(paragraph(printable(text), style) for text in texts if text)
