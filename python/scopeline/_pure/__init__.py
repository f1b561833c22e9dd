"""What the pure-Python wheel has in place of the compiled module, and why it records nothing."""

import os
import sys

WHY_NOTHING = (
    "this is scopeline's pure-Python build, in which profiling is compiled out. "
    "To record, install it from source on Linux, with CPython 3.11 to 3.15"
)

_untold = [] if os.environ.get("SCOPELINE", "").lower() in ("0", "false", "off", "no") else [True]


def explain_once() -> None:
    """Call it in place of a report."""
    try:
        _untold.pop()
        sys.stderr.write(f"scopeline: nothing was recorded, because {WHY_NOTHING}\n")
    except (IndexError, AttributeError, OSError, ValueError):  # told already, or no open stream
        return
