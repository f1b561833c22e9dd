"""Has checkpoints written before the ways in which Python can end with no exit handler."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os
import sys

from scopeline import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Function = Callable[..., Any]

_is_watching = False


def watch_endings() -> None:
    """For a process that writes checkpoints, or a forked one, which its parent may ask to."""
    global _is_watching
    if _is_watching:
        return
    _is_watching = True
    _wrap(os, "_exit", _exit)  # by which multiprocessing ends its workers
    _wrap(os, "execv", _execute)
    _wrap(os, "execve", _execute)
    _wrap(_signal, "signal", _set_handler)
    atexit.register(_finish_if_interrupted)


def _wrap(module: Any, name: str, around: Function) -> None:
    real = getattr(module, name)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(real, *args, **kwargs)

    wrapper.__module__, wrapper.__doc__ = module.__name__, real.__doc__
    wrapper.__name__ = wrapper.__qualname__ = name
    setattr(module, name, wrapper)
    if real in os.supports_fd:
        os.supports_fd.add(wrapper)


def _exit(real: Function, *args: Any, **kwargs: Any) -> None:
    _native.note_ending_as_worker()
    _leave_by(real, *args, **kwargs)


def _execute(real: Function, *args: Any, **kwargs: Any) -> None:
    # execvp() tries every folder of the path in turn.
    if args and isinstance(args[0], str | bytes) and not os.path.exists(args[0]):
        real(*args, **kwargs)
    _leave_by(real, *args, **kwargs)


def _leave_by(real: Function, *args: Any, **kwargs: Any) -> None:
    try:
        _native.note_about_to_leave()
        real(*args, **kwargs)
    finally:
        _native.note_failed_to_leave()


def _set_handler(real: Function, *args: Any, **kwargs: Any) -> Any:
    """A handler that has cleaned up restores the default action, and sends its signal again."""
    previous = real(*args, **kwargs)
    _native.note_changed_signal_handler()
    return previous


def _finish_if_interrupted() -> None:
    """Python then ends by the signal itself, and the runtime's own exit handler never runs."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _native.note_ending()
