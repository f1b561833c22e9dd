"""scopeline top"""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scopeline._cli.options import argument, flag, option
from scopeline._cli.output import STANDARD_OUTPUT, Output
from scopeline._native import DEFAULT_TOP
from scopeline._report.render.as_json import as_json

if TYPE_CHECKING:
    from scopeline._cli.dashboard.watcher import Watcher

_LINES_BESIDE_ROWS = 9


def top(
    folder: Annotated[str, argument("DIR")],
    refresh: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.01, max=3600, help="How often to look for changes."),
    ] = 1.0,
    once: Annotated[
        bool, flag("--once", "Print one screen, as happens without a terminal.")
    ] = False,
    format: Annotated[
        Literal["text", "json"], option("text|json", "json implies --once.")
    ] = "text",
) -> None:
    """Watch a running job: its recent rates and open scopes.

    DIR is the job's output folder. The view lasts until the job has finished, or until Ctrl-C.

    \b
    Example:
      scopeline run -o profiles train.py &
      scopeline top profiles
    """
    from scopeline._cli.dashboard.screen import rates_table, screen
    from scopeline._cli.dashboard.watcher import Watcher

    output, watcher = Output(STANDARD_OUTPUT), Watcher(folder)
    is_live = output.is_terminal and not once and format == "text"
    if os.path.exists(folder) or not is_live:
        os.scandir(folder).close()  # says what is wrong with it
    watcher.refresh()
    if is_live:
        _watch(watcher, output, refresh)
    if not watcher.spans:
        raise ValueError(f"{folder}: the folder holds no checkpoint")
    if format == "json":
        output.write(as_json(rates_table(watcher), "top", watcher.warnings))
    else:
        output.write([screen(watcher, output.style(), DEFAULT_TOP)])


def _watch(watcher: Watcher, output: Output, seconds: float) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from scopeline._cli.dashboard.screen import screen

    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while not watcher.is_over:
            text = screen(watcher, output.style(), max(console.height - _LINES_BESIDE_ROWS, 2))
            live.update(Text.from_ansi(text, no_wrap=True), refresh=True)
            time.sleep(seconds)
            watcher.refresh()
