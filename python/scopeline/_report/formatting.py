"""Figures and names as text and pages show them. What was not measured is a dash."""

import re
from collections.abc import Callable
from typing import Any

from scopeline._native import format_amount, format_duration, format_rate, printable

Format = Callable[[Any], str]


def _or_dash(format: Format) -> Format:
    return lambda value: "-" if value is None else format(value)


def _with_prefix(count: float, unit: str) -> str:
    rounded = float(f"{count:.3g}")
    power = min((len(f"{abs(rounded):.0f}") - 1) // 3, 6)
    return f"{rounded / 1000**power:g}{' kMGTPE'[power].strip()}{unit}"


duration = _or_dash(format_duration)
size = _or_dash(lambda value: _with_prefix(value, "B"))
flops = _or_dash(lambda value: _with_prefix(value, "FLOP"))
prefixed = _or_dash(lambda value: _with_prefix(value, ""))
count = _or_dash(lambda value: f"{round(value):,}")
percent = _or_dash(lambda value: f"{value:z.1f}%")
drift = _or_dash(lambda value: f"{value:+.0f}%" if round(value) else "0%")
rate = _or_dash(format_rate)
amount = _or_dash(format_amount)
milliseconds = _or_dash(lambda nanoseconds: f"{nanoseconds / 1e6:g}")
text = _or_dash(lambda value: printable(str(value)))
path = _or_dash(printable)  # a page sets its last name apart


def label(row: object, name: str) -> str:
    """With the row's thread and device, if it has those."""
    thread, device = getattr(row, "thread", None), getattr(row, "device", None)
    prefix = "" if thread is None else f"thread{thread}::"
    return prefix + printable(name) + " [gpu]" * (device == "gpu")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def brief(name: str) -> str:
    """There is room for a kernel's first few words, which must not all be namespaces."""
    if not name.startswith("void "):
        return name
    return re.sub(r"^void |\(anonymous namespace\)::|\b\w+::", "", name)
