"""Bytecode in a form that two spellings of one function share."""

import dis
from types import CodeType


def instructions(code):
    """Without NOPs, and so with jumps and handlers by the instruction that they lead to."""
    kept = [one for one in dis.get_instructions(code) if one.opname not in ("NOP", "EXTENDED_ARG")]

    def place(offset):
        return sum(one.offset < offset for one in kept)

    def argument(one):
        if isinstance(one.argval, CodeType):
            return instructions(one.argval)
        return place(one.argval) if one.opcode in dis.hasjrel else one.argval

    handlers = {place(entry.target) for entry in dis.Bytecode(code).exception_entries}
    return [(one.opname, argument(one)) for one in kept], handlers
