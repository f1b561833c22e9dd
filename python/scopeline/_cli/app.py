"""The list of commands, and how any of them fails."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from scopeline._cli import commands
from scopeline._cli.messages import describe, tell
from scopeline._native import VERSION

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's boxes leave little of 80 columns, and take long to import
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _found in iter_modules(commands.__path__):
    _module = import_module(f"{commands.__name__}.{_found.name}")
    app.command(**getattr(_module, "SETTINGS", {}))(getattr(_module, _found.name))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scopeline {VERSION}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A scope profiler for Python and C++.

    \b
    Examples:
      scopeline report trace.json.gz --view flat --sort self
      scopeline export trace.json.gz -o stacks.folded
      scopeline report --help
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help(), err=True)
        raise typer.Exit(2)


def run() -> int:
    try:
        return app(prog_name="scopeline", standalone_mode=False) or 0
    except typer.TyperException as error:
        tell("error", error.format_message())
        return error.exit_code
    except (OSError, ValueError, ModuleNotFoundError, MemoryError) as error:
        tell("error", describe(error))
        return 1
