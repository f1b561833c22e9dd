"""Notes the outermost guard under which a thread is started, so that it shows in no other."""

import sys

from scopeline._native import claiming_guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def attach() -> None:
    thread_type: Any = sys.modules["threading"].Thread
    start = thread_type.start

    def start_under_guard(self: "Any") -> None:
        if guard := claiming_guard():
            vars(self)["_scopeline_guard"] = guard
        start(self)

    # Not functools.wraps, whose import would double ours.
    for field in "__module__", "__name__", "__qualname__", "__doc__":
        setattr(start_under_guard, field, getattr(start, field, ""))
    vars(start_under_guard)["__wrapped__"] = start
    thread_type.start = start_under_guard
