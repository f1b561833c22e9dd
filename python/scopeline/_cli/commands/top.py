"""scopeline top"""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Annotated, Literal

from scopeline._cli.options import UsageError, argument, between, flag, option
from scopeline._cli.output import STANDARD_OUTPUT, Output
from scopeline._native import DEFAULT_TOP
from scopeline._optional import needing
from scopeline._report.render.as_json import as_json

if TYPE_CHECKING:
    from scopeline._cli.dashboard.watcher import Watcher

_LINES_BESIDE_ROWS = 9
_LOOPBACK = "127.0.0.1"


def top(
    folder: Annotated[str, argument("DIR")],
    refresh: Annotated[
        float,
        option("SECONDS", "How often to look for changes.", between(0.01, 3600, float)),
    ] = 1.0,
    once: Annotated[
        bool, flag("--once", "Print one screen, as happens without a terminal.")
    ] = False,
    format: Annotated[
        Literal["text", "json"], option("text|json", "json implies --once.")
    ] = "text",
    serve: Annotated[
        int | None,
        option("PORT", "Serve metrics to Prometheus, until stopped.", between(0, 65535, int)),
    ] = None,
    host: Annotated[
        str | None, option("ADDRESS", f"Where --serve listens. By default {_LOOPBACK}.")
    ] = None,
) -> None:
    """Watch a running job: its recent rates and open scopes.

    DIR is the job's output folder. The view lasts until the job has finished, or until Ctrl-C.

    Example:
      scopeline run -o profiles train.py &
      scopeline top profiles
      scopeline top profiles --serve 9464
    """
    from scopeline._cli.dashboard.screen import rates_table, screen
    from scopeline._cli.dashboard.watcher import Watcher

    if serve is not None:
        if once or format != "text":
            raise UsageError("it takes neither --once nor --format", "--serve")
        _serve(folder, host or _LOOPBACK, serve)
        return
    if host is not None:
        raise UsageError("it needs --serve PORT", "--host")
    output = Output(STANDARD_OUTPUT)
    is_live = output.is_terminal and not once and format == "text"
    watcher = Watcher(folder, is_once=not is_live)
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


def _serve(folder: str, host: str, port: int) -> None:
    with needing("prometheus_client", "--serve"):
        from prometheus_client import CollectorRegistry, start_http_server

    from scopeline.prometheus._families import Families
    from scopeline.prometheus._totals import FolderTotals

    if os.path.exists(folder):
        os.scandir(folder).close()  # says what is wrong with it
    registry = CollectorRegistry()
    registry.register(Families(FolderTotals(folder).read))
    try:
        server, thread = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise ValueError(f"cannot listen on {host}, port {port}: {reason}") from None
    address = f"[{host}]" if ":" in host else host
    print(f"Serving http://{address}:{server.server_port}/metrics", flush=True)
    thread.join()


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
