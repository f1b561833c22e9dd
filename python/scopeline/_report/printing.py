"""Writes a report to a stream of the program's, and never lets that hurt the program."""

from __future__ import annotations

import os
import sys

from scopeline._native import Style

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

LOG_WIDTH = 80


def print_report(render: Callable[[Style], str], stream: TextIO) -> None:
    try:
        encoding = getattr(stream, "encoding", None) or "utf-8"
        text = render(style_of(stream, encoding))
        encoded = text.encode(encoding, "backslashreplace")
        if stream is sys.__stderr__ or stream is sys.__stdout__:
            if not os.get_inheritable(stream.fileno()):
                return  # the program has closed it, and opened a file of its own in its place
            # Past its buffer: text stuck there, or its lock in a daemon thread's hands, would spoil
            # the program's exit.
            stream.flush()
            with open(stream.fileno(), "wb", closefd=False) as direct:
                direct.write(encoded)
        else:
            stream.write(encoded.decode(encoding))
            stream.flush()
    except Exception:  # a closed, full or missing stream, or no memory
        return


def style_of(stream: TextIO, encoding: str) -> Style:
    try:
        if stream.isatty():
            return Style.of(stream.fileno(), encoding.lower().startswith("utf"))
    except (AttributeError, OSError):  # a stand-in for a stream may have nothing but write()
        pass
    return Style(LOG_WIDTH)
