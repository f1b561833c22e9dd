"""Places figures on a chart. Positions are percentages, so a chart fits any width unscripted."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

LINE_STYLES = 6  # in 5-charts.css

_MOST_TICKS = 7
_MARGIN = 0.04
_WIDE_RANGE = 20  # a ratio of values beyond which the small ones would lie on the floor


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    title: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    is_joined: bool = True
    has_marks: bool = True
    is_stepped: bool = False  # a value holds until the next
    is_faint: bool = False  # it takes none of the line styles

    def corners(self) -> Iterator[tuple[float, float]]:
        """Of its line."""
        for at, point in enumerate(self.points if self.is_joined else ()):
            if self.is_stepped and at:
                yield point.x, self.points[at - 1].y
            yield point.x, point.y


@dataclass(frozen=True)
class Axis:
    title: str
    lowest: float
    highest: float
    is_log: bool
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        scale: Callable[[float], float] = math.log if self.is_log else float
        span = scale(self.highest) - scale(self.lowest)
        share = (scale(max(value, self.lowest)) - scale(self.lowest)) / span if span else 0.5
        return round(100 * (_MARGIN + (1 - 2 * _MARGIN) * share), 2)


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[Series]
    x: Axis
    y: Axis
    note: str = ""

    def styled(self) -> list[tuple[Series, str]]:
        """Each with its class. Faint ones come first, and so lie under the rest."""
        faint = [(one, "faint") for one in self.series if one.is_faint]
        plain = (one for one in self.series if not one.is_faint)
        return [*faint, *((one, f"line{at}") for at, one in enumerate(plain))]


def line_chart(
    title: str,
    series: Sequence[Series],
    x_title: str,
    y_title: str,
    format_y: Callable[[float], str],
    *,
    may_log_x: bool = False,
) -> Chart:
    points = [point for line in series for point in line.points]
    ys = [y for point in points for y in (point.y, point.low, point.high) if y is not None]
    xs = sorted({point.x for point in points})
    return Chart(title, series, _x_axis(x_title, xs, may_log_x), _y_axis(y_title, ys, format_y))


def _x_axis(title: str, values: Sequence[float], may_log: bool) -> Axis:
    """Its ticks are values that were measured, as far as their labels have room."""
    is_log = may_log and values[0] > 0 and values[-1] >= 8 * values[0]
    axis = Axis(title + ", log scale" * is_log, values[0], values[-1], is_log, {})
    last = -math.inf
    for value in values:
        label = f"{value:,.10g}"
        if axis.at(value) - last >= max(100 / _MOST_TICKS - 3, 3 * len(label)):
            axis.ticks[value], last = label, axis.at(value)
    return axis


def _y_axis(title: str, values: Sequence[float], format: Callable[[float], str]) -> Axis:
    lowest, highest = min(values), max(values)
    if lowest > 0 and highest >= _WIDE_RANGE * lowest:
        return log_axis(title, lowest, highest, format)
    return round_axis(title, highest, format)


def log_axis(title: str, lowest: float, highest: float, format: Callable[[float], str]) -> Axis:
    rounds = [1, 2, 5] if highest < 100 * lowest else [1]
    ticks = [tick for tick in _round_numbers(lowest, highest, rounds) if tick <= highest]
    return Axis(
        f"{title}, log scale", lowest, highest, True, {tick: format(tick) for tick in ticks}
    )


def round_axis(title: str, highest: float, format: Callable[[float], str]) -> Axis:
    """From zero to a round number."""
    highest = highest if highest > 0 else 1
    step = next(_round_numbers(highest / (_MOST_TICKS - 2), 10 * highest, [1, 2, 5]))
    ticks = [step * at for at in range(math.ceil(highest / step) + 1)]
    return Axis(title, 0, ticks[-1], False, {tick: format(tick) if tick else "0" for tick in ticks})


def _round_numbers(least: float, most: float, leads: Iterable[int]) -> Iterator[float]:
    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
    numbers = (lead * 10.0**power for power in powers for lead in leads)
    return (number for number in numbers if number >= least)
