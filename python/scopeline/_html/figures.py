"""Numbers as the templates show them. What was not measured is a dash."""

from collections.abc import Callable

from scopeline._native import format_duration

Format = Callable[[float | None], str]


def _or_dash(spell: Callable[[float], str]) -> Format:
    return lambda value: "-" if value is None else spell(value)


duration = _or_dash(format_duration)
count = _or_dash(lambda value: f"{value:,.0f}")
percent = _or_dash(lambda value: f"{value:.1f}%")
rate = _or_dash(lambda value: f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


FILTERS = {
    "duration": duration,
    "count": count,
    "percent": percent,
    "rate": rate,
    "counted": counted,
}
