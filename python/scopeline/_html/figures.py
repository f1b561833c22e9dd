"""Numbers and names as the templates show them. What was not measured is a dash."""

from collections.abc import Callable

from scopeline._native import format_duration
from scopeline._views.gpu import brief
from scopeline._views.memory import format_size

Format = Callable[[float | None], str]


def _or_dash(spell: Callable[[float], str]) -> Format:
    return lambda value: "-" if value is None else spell(value)


duration = _or_dash(format_duration)
count = _or_dash(lambda value: f"{value:,.0f}")
percent = _or_dash(lambda value: f"{value:.1f}%")
size = _or_dash(lambda value: format_size(int(value)))
rate = _or_dash(lambda value: f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shortened(name: str) -> str:
    """It loses its middle: the start says what it is, and the end which one."""
    name = brief(name)
    return name if len(name) <= 56 else f"{name[:28]}…{name[-27:]}"


FILTERS = {
    "shortened": shortened,
    "duration": duration,
    "count": count,
    "percent": percent,
    "rate": rate,
    "counted": counted,
}
