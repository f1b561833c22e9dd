"""How options are declared, and counts and times as people type them."""

import re
from decimal import Decimal
from typing import Any

import typer

_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_TIME = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_UNITS)})\s*")
_LARGEST = 2**63 - 1


def option(metavar: str, help: str, parser: Any = None, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, parser=parser, **more)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def argument(metavar: str) -> Any:
    """The command's own text says what it is."""
    return typer.Argument(metavar=metavar, hidden=True)


def format_option(choices: str, default: str) -> Any:
    help = f"{choices}. By default the suffix of -o, or else {default}."
    return typer.Option("--format", metavar="FORMAT", help=help)


def count(value: str | int) -> int:
    if not str(value).isdecimal() or int(value) > _LARGEST:
        raise typer.BadParameter(f"{value!r} is not a whole number from 0 to {_LARGEST:.0e}")
    return int(value)


def nanoseconds(text: str) -> int:
    if text == "0":
        return 0
    if not (time := _TIME.fullmatch(text)):
        raise typer.BadParameter(f"{text!r} is not a number with a unit: ns, us, ms or s")
    return min(round(Decimal(time[1]) * _UNITS[time[2]]), _LARGEST)
