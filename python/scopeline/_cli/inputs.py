"""Reads the files that a command was given."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from typing import Any

from scopeline._cli.output import Output
from scopeline._io.reading import files_of, read
from scopeline._native import ProfileData

STANDARD_INPUT = "-"
_DESCRIPTOR, _STANDARD_ERROR = 0, 2
_PATIENCE_SECONDS = 0.5  # a shorter read needs no bar, and need not wait for Rich to import


def read_inputs(names: Sequence[str], outputs: Sequence[Output], *, events: bool) -> ProfileData:
    if names.count(STANDARD_INPUT) > 1:
        raise ValueError("standard input can be read only once: give - once")
    if STANDARD_INPUT in names and sys.stdin is None:
        raise ValueError("standard input is closed")
    for name, output in product(names, outputs):
        output.check_apart_from([_DESCRIPTOR] if name == STANDARD_INPUT else files_of(name))
    sources = [sys.stdin.buffer if name == STANDARD_INPUT else name for name in names]
    with _ProgressBar() as bar:
        return read(sources, bar.update if os.isatty(_STANDARD_ERROR) else None, events=events)


class _ProgressBar(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Any = None

    def update(self, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

            columns = "Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn()
            console = Console(stderr=True)
            self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("", total=total)
            self.enter_context(self._bar)
        self._bar.update(self._task, completed=done)
