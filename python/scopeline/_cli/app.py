"""The list of commands, and how any of them fails."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pkgutil import iter_modules

from scopeline._build import IS_PURE
from scopeline._cli import commands
from scopeline._cli.messages import describe, tell
from scopeline._cli.options import UsageError
from scopeline._cli.parser import CommandParser, Parser
from scopeline._native import VERSION
from scopeline._pure import WHY_NOTHING

COMMANDS = [found.name for found in iter_modules(commands.__path__)]

_USABLE = ["strip"] if IS_PURE else COMMANDS
_BAD_OPTION, _INTERRUPTED = 2, 130
_ABOUT = """A scope profiler for Python and C++.

Examples:
  scopeline report trace.json.gz --view flat --sort self
  scopeline export trace.json.gz -o stacks.folded
  scopeline report --help

Commands:
"""


def command_named(name: str) -> Callable[..., int | None]:
    command: Callable[..., int | None] = getattr(import_module(f"{commands.__name__}.{name}"), name)
    return command


def run() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except SystemExit as ended:  # as argparse does after --help
        return int(ended.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except UsageError as error:
        tell("error", str(error))
        return _BAD_OPTION
    except (OSError, ValueError, ModuleNotFoundError, MemoryError) as error:
        tell("error", describe(error))
        return 1


def _dispatch(words: Sequence[str]) -> int:
    if words and words[0] in COMMANDS:
        if words[0] not in _USABLE:
            raise ValueError(f"{words[0]} cannot run, because {WHY_NOTHING}")
        command = command_named(words[0])
        return command(**CommandParser(command).values_of(words[1:])) or 0
    if words and not words[0].startswith("-"):
        raise UsageError(f"there is no command {words[0]!r}: choose from {', '.join(COMMANDS)}")
    summaries = (
        f"  {name:8}{(command_named(name).__doc__ or '').partition(chr(10))[0]}" for name in _USABLE
    )
    parser = Parser("scopeline", "COMMAND [OPTIONS]", _ABOUT + "\n".join(summaries))
    parser.add_argument("--version", action="version", version=f"scopeline {VERSION}")
    parser.parse_args(words)
    parser.print_help(sys.stderr)
    return _BAD_OPTION
