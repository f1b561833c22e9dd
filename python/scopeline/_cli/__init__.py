"""The command line. Each command is a module of its own."""

from typing import Annotated

import typer

from scopeline._cli.config import config
from scopeline._native import VERSION

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(config)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scopeline {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A scope profiler for Python and C++."""


def main() -> None:
    app(prog_name="scopeline")
