"""Finds the loops that a step ends in. A program that has left them has finished, and not hung."""

import dis
import sys
from collections.abc import Iterator
from itertools import islice
from types import FrameType

from scopeline._native import note_loops

_LOOPS = 2  # of steps, and of epochs
_INSIDE_A_STEP = "torch.", "scopeline."


def find_loops() -> None:
    note_loops(list(islice(filter(None, map(_loop_in, _callers())), _LOOPS)))


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if not str(frame.f_globals.get("__name__")).startswith(_INSIDE_A_STEP):
            yield frame


def _loop_in(frame: FrameType) -> tuple[str, str, int, int] | None:
    """The lines of its outermost loop that is running."""
    code, instructions = frame.f_code, list(dis.get_instructions(frame.f_code))
    first = last = frame.f_lasti
    for one in instructions:
        if one.opname == "PUSH_EXC_INFO" and sys.version_info >= (3, 12):
            break  # handlers come last, and jump back to any place
        if "BACKWARD" in one.opname and one.argval <= frame.f_lasti <= one.offset:
            first, last = min(first, one.argval), max(last, one.offset)
    inside = (one.positions for one in instructions if first <= one.offset <= last)
    lines = [position.lineno for position in inside if position and position.lineno]
    if first == last or not lines:
        return None
    return code.co_qualname, code.co_filename, min(lines), max(lines)
