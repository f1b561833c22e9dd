"""The command line. Each command is a module of its own."""

import sys


def main() -> None:
    try:
        from scopeline._cli.app import run  # slow enough for Ctrl-C to land in it

        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(130)
