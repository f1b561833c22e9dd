"""Figures and names as text and pages show them. What was not measured is a dash."""

import re
from collections.abc import Callable

from scopeline._native import format_duration

Format = Callable[[float | None], str]


def _or_dash(spell: Callable[[float], str]) -> Format:
    return lambda value: "-" if value is None else spell(value)


def _bytes(count: float) -> str:
    rounded = float(f"{count:.3g}")
    power = min((len(f"{rounded:.0f}") - 1) // 3, 5)
    return f"{rounded / 1000**power:g}{' kMGTP'[power].strip()}B"


duration = _or_dash(format_duration)
size = _or_dash(_bytes)
count = _or_dash(lambda value: f"{round(value):,}")
percent = _or_dash(lambda value: f"{value:.1f}%")
drift = _or_dash(lambda value: f"{value:+.0f}%")
rate = _or_dash(lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def brief(name: str) -> str:
    """There is room for a kernel's first few words, which must not all be namespaces."""
    if not name.startswith("void "):
        return name
    return re.sub(r"^void |\(anonymous namespace\)::|\b\w+::", "", name)
