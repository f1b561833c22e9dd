"""The profiler functions of PaddlePaddle and TurboTransformers. Change the import, and go on.

Each recording here is a Profiler, so it can start inside any other.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scopeline._arguments import check_choice
from scopeline._build import IS_PURE
from scopeline._native import ENABLED, scope
from scopeline._profile import Profile
from scopeline._pure import explain_once
from scopeline._recording.profiler import Profiler
from scopeline._report.printing import print_report
from scopeline._report.views.paddle import paddle
from scopeline._report.views.request import Request
from scopeline._report.views.turbo import turbo

__all__ = [
    "disable_perf",
    "enable_perf",
    "pref_guard",
    "profiler",
    "reset_profiler",
    "start_profiler",
    "stop_profiler",
]

_Path = str | os.PathLike[str] | None

_paddle: list[tuple[Profiler, str]] = []  # at most one, with its state
_turbo: list[tuple[Profiler, str]] = []  # with their titles, innermost last
if ENABLED:
    os.register_at_fork(after_in_child=_paddle.clear)


def start_profiler(state: str) -> None:
    """Starts recording on "CPU", "GPU" or "All". As in Paddle, a second start does nothing."""
    check_choice("state", state, ("CPU", "GPU", "All"))
    if not _paddle:
        _paddle.append((Profiler(device="cpu" if state == "CPU" else "cuda").start(), state))


def reset_profiler() -> None:
    """Forgets what was measured since start_profiler()."""
    for recording, _ in _paddle:
        recording.reset()


def stop_profiler(sorted_key: str | None = None, profile_path: _Path = None) -> None:
    """Prints the paddle view to stdout, and saves the profile if there is a path."""
    _check_paddle_arguments(sorted_key, profile_path)
    if not _paddle:
        return
    recording, state = _paddle.pop()
    profile = recording.stop()
    request = Request(sort=None if sorted_key == "default" else sorted_key)
    if _was_recorded(profile):
        print_report(
            lambda _: paddle(profile._data, request, both_places=state == "All"), sys.stdout
        )
        if profile_path is not None:
            _save_or_warn(profile, profile_path)


@contextmanager
def profiler(
    state: str, sorted_key: str | None = None, profile_path: _Path = None
) -> Iterator[None]:
    """start_profiler() and stop_profiler() around a block."""
    _check_paddle_arguments(sorted_key, profile_path)
    if profile_path is not None:
        _check_folder(os.path.abspath(profile_path))
    outermost = not _paddle
    start_profiler(state)
    try:
        yield
    finally:
        if outermost:
            stop_profiler(sorted_key, profile_path)


def enable_perf(profile_name: str) -> None:
    """Starts a recording with that title."""
    _turbo.append(_start_turbo(profile_name))


def disable_perf() -> None:
    """Ends the latest enable_perf(), and prints the turbo view to stderr."""
    if _turbo:
        _print_turbo(*_turbo.pop())


@contextmanager
def pref_guard(profile_name: str) -> Iterator[None]:
    """enable_perf() and disable_perf() around a block. The spelling is TurboTransformers' own."""
    recording = _start_turbo(profile_name)
    try:
        yield
    finally:
        _print_turbo(*recording)


def _check_paddle_arguments(sorted_key: str | None, profile_path: _Path) -> None:
    check_choice("sort key", sorted_key, ("calls", "total", "max", "min", "ave", "default", None))
    if not isinstance(profile_path, str | os.PathLike | None):
        raise TypeError(f"profile_path must be a path or None, not {type(profile_path).__name__}")


def _check_folder(path: str) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
        raise ValueError(f"profile_path must name a file in a folder that exists, not {path!r}")


def _save_or_warn(profile: Profile, path: str | os.PathLike[str]) -> None:
    try:
        profile.save(path)
    except (OSError, ValueError, MemoryError) as error:
        # Not warnings.warn, which raises under -W error.
        message = f"scopeline: the profile was not saved: {error}\n"
        print_report(lambda _: message, sys.stderr)


def _was_recorded(profile: Profile) -> bool:
    """Not with profiling off, nor in a forked child that inherited the recording."""
    if IS_PURE:
        explain_once()
    return bool(profile.clock)


def _start_turbo(title: str) -> tuple[Profiler, str]:
    if not isinstance(title, str):
        raise TypeError(f"a profile needs a name, which is a non-empty str, not {title!r}")
    scope(title)  # checks the rest
    return Profiler().start(), title


def _print_turbo(recording: Profiler, title: str) -> None:
    profile = recording.stop()
    if _was_recorded(profile):
        print_report(lambda _: turbo(profile._data, Request(), title), sys.stderr)
