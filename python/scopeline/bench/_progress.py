"""The progress of a sweep, for a person at a terminal."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scopeline._native import printable

_STANDARD_ERROR = 2


@contextmanager
def cell_progress(cells: int) -> Iterator[Callable[[int, str], None]]:
    if not os.isatty(_STANDARD_ERROR):
        yield lambda done, label: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(20),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,  # a drawing thread would disturb the timing
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=cells)
    with bar:
        yield lambda done, label: bar.update(
            task, completed=done, description=printable(label), refresh=True
        )
