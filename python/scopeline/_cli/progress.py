"""The progress of a long read, for a person at a terminal."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Callback = Callable[[int, int | None], None]

_PATIENCE_SECONDS = 0.5  # a shorter read needs no bar, and need not wait for Rich to import
_STANDARD_ERROR = 2


@contextmanager
def progress_bar() -> Iterator[Callback | None]:
    started = time.monotonic()
    draw: Callback | None = None

    def update(done: int, total: int | None) -> None:
        nonlocal draw
        if time.monotonic() - started >= _PATIENCE_SECONDS:
            draw = draw or cleanup.enter_context(_drawing(total))
            draw(done, total)

    with ExitStack() as cleanup:
        yield update if os.isatty(_STANDARD_ERROR) else None


@contextmanager
def _drawing(size: int | None) -> Iterator[Callback]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = "Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=size)
    with bar:
        yield lambda done, _: bar.update(task, completed=done)
