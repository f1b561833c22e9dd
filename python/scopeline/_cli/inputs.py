"""Reads the files that a command was given."""

import sys
from collections.abc import Sequence

from scopeline._cli.messages import tell
from scopeline._cli.output import Output
from scopeline._cli.progress import progress_bar
from scopeline._io.reading import files_of, read
from scopeline._native import ProfileData

STANDARD_INPUT = "-"
_DESCRIPTOR = 0


def read_inputs(names: Sequence[str], output: Output, *, events: bool) -> ProfileData:
    if names.count(STANDARD_INPUT) > 1:
        raise ValueError("standard input can be read only once: give - once")
    if STANDARD_INPUT in names and sys.stdin is None:
        raise ValueError("standard input is closed")
    for name in names:
        output.check_apart_from([_DESCRIPTOR] if name == STANDARD_INPUT else files_of(name))
    sources = [sys.stdin.buffer if name == STANDARD_INPUT else name for name in names]
    with progress_bar() as progress:
        return read(sources, progress, events=events)


def tell_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        tell("warning", warning)
