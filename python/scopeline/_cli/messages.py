"""What a command says on standard error: one line each, whatever a name in it holds."""

import sys
from collections.abc import Iterable
from contextlib import suppress

from scopeline._native import printable


def tell(kind: str, message: str) -> None:
    if sys.stderr is None:  # closed, and print() would fall back on the report's own stream
        return
    with suppress(OSError):
        print(f"scopeline: {kind}: {printable(message)}", file=sys.stderr, flush=True)


def tell_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell("warning", warning)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)
