"""Where a command's result goes: standard output, or a file that is replaced whole."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, BinaryIO

from scopeline._cli.options import UsageError, option
from scopeline._io.saving import suffix_of, writing
from scopeline._native import Style
from scopeline._report.printing import LOG_WIDTH, style_of

STANDARD_OUTPUT = "-"
_DESCRIPTOR = 1

_HELP = "Write to this file instead of standard output. It can be given several times."
OutputOption = Annotated[
    list[str] | None, option("FILE", _HELP, names=("-o", "--output"), action="append")
]


class Output:
    """Refuses at once what it could not write, and not after a long read or run."""

    def __init__(self, name: str, format: str | None = None) -> None:
        if not os.path.basename(name):
            raise UsageError(f"{name!r} names no file", "-o")
        self.name = name
        # Replacing the file behind /dev/stdout would lose what a shell's >> meant to keep.
        self.is_file = name not in (STANDARD_OUTPUT, "/dev/stdout")
        self.is_terminal = not self.is_file and os.isatty(_DESCRIPTOR)
        self._encoding = sys.stdout.encoding if self.is_terminal else "utf-8"
        self.format = format or suffix_of(name).removeprefix(".")
        if self.is_file:
            _check_writable(name)
        elif self.format == "html":
            self.check_not_terminal(self.format)

    def check_not_terminal(self, kind: str) -> None:
        if self.is_terminal:
            raise ValueError(f"{kind} output is for a program to read: give -o FILE, or a pipe")

    def style(self) -> Style:
        style = style_of(sys.stdout, self._encoding) if self.is_terminal else Style(LOG_WIDTH)
        style.warnings = self.is_file  # a file is read later, by someone who saw no warning
        return style

    def check_apart_from(self, inputs: Iterable[str | int]) -> None:
        """By identity, so that no link or second spelling gets past."""
        if not self.is_file or not os.path.isfile(self.name):
            return
        target = os.stat(self.name)
        found = (os.stat(source) for source in inputs if os.path.exists(source))
        if any(os.path.samestat(source, target) for source in found):
            raise ValueError(f"{self.name} is an input: give -o another name")

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        # Not sys.stdout, which would try a closed pipe again at exit, and complain.
        with (
            suppress(BrokenPipeError),
            writing(self.name) if self.is_file else open(_DESCRIPTOR, "wb", closefd=False) as file,
        ):
            yield file

    def write(self, pieces: Iterable[str]) -> None:
        with self.opened() as file:
            file.writelines(piece.encode(self._encoding, "backslashreplace") for piece in pieces)


def outputs_of(names: list[str] | None, format: str | None = None) -> list[Output]:
    return [Output(name, format) for name in dict.fromkeys(names or [STANDARD_OUTPUT])]


def _check_writable(name: str) -> None:
    if os.path.isdir(name):
        raise ValueError(f"{name} is a folder: give -o a file's name")
    is_device = os.path.exists(name) and not os.path.isfile(name)
    folder = os.path.dirname(os.path.realpath(name))
    if not is_device and not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise ValueError(f"{name}: its folder is missing or cannot be written to")
