"""How options are declared, and counts and times as people type them."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_TIME = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_UNITS)})\s*")
_LARGEST = 2**63 - 1


class UsageError(Exception):
    """A bad option, or options that do not go together."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(f"argument {option}: {message}" if option else message)


@dataclass(frozen=True, eq=False)
class Declared:
    """Annotates a command's parameter with what argparse needs to know of it."""

    names: tuple[str, ...] | None  # by default the parameter's own, and None if it is positional
    settings: dict[str, Any]


def option(
    metavar: str,
    help: str,
    parser: Callable[[str], object] = str,
    *,
    names: tuple[str, ...] = (),
    **more: Any,
) -> Declared:
    return Declared(names, {"metavar": metavar, "help": help, "type": parser, **more})


def flag(name: str, help: str, action: Any = "store_true") -> Declared:
    return Declared((name,), {"help": help, "action": action})


def argument(metavar: str, nargs: str | None = None) -> Declared:
    """The command's own text says what it is."""
    return Declared(None, {"metavar": metavar, "nargs": nargs})


def format_option(choices: str, default: str) -> Declared:
    return option("FORMAT", f"{choices}. By default the suffix of -o, or else {default}.")


def between(least: float, most: float, kind: type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise ArgumentTypeError(f"{text!r} is not from {least} to {most}")
        return value

    return number


def count(text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to {_LARGEST:.0e}")
    return int(text)


def nanoseconds(text: str) -> int:
    if text == "0":
        return 0
    if not (time := _TIME.fullmatch(text)):
        raise ArgumentTypeError(f"{text!r} is not a number with a unit: ns, us, ms or s")
    return min(round(Decimal(time[1]) * _UNITS[time[2]]), _LARGEST)


def percentage(text: str) -> float:
    # The sign is required: 0.05 could mean either.
    if not (number := re.fullmatch(r"\s*(\d{1,9}\.?\d*|\.\d+)\s*%\s*", text)):
        raise ArgumentTypeError(f"{text!r} is not a percentage, such as 5%")
    return float(number[1]) / 100
