"""An explicit recording."""

from __future__ import annotations

import os
import sys

from scopeline._arguments import check_choice, check_count, check_seconds
from scopeline._build import IS_PURE
from scopeline._native import ENABLED, MOST_EVENTS, Session, empty_profile, method_with_clean_up
from scopeline._profile import Profile
from scopeline._pure import explain_once
from scopeline._recording.listeners import INTEGRATED_OPTIONS, note_sessions_changed
from scopeline._recording.operators.loggers import loggers
from scopeline._recording.schedule import Schedule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger
    from typing import Self

    from scopeline._recording.output_folder import OutputFolder

INTERVALS = 0.001, 1e6  # the shortest and the longest

# These have a use even if the program keeps no reference to them.
_writing: set[Profiler] = set()


class Profiler:
    """Records the scopes of every thread, and prints nothing.

    Use it as a context manager, or call start() and stop(). Started inside another recording, it
    is a window on that one. `events` is the size of each thread's buffer of latest calls; with 0,
    only statistics are kept. With device="cuda", scopes are timed on the GPU too, unless they say
    otherwise. With `shapes`, operators and observed modules note what they are called with, and a
    `logger` gets each such call as it ends. With `memory`, they note the sizes of their outputs,
    and PyTorch's tensors are followed. With `flops`, observed modules count their arithmetic. With
    `kernels`, CUPTI times each GPU kernel under the scope that launched it. With `nvtx`, scopes
    also appear in Nsight.

    `output` is a folder, in which each process keeps a checkpoint that is at most `interval`
    seconds old. With `children`, which `output` implies, the processes that this one starts are
    recorded too. A `schedule` chooses the steps to record.

    With `auto`, it finds the models, steps and phases of a PyTorch program by itself.
    """

    __module__ = "scopeline"

    def __init__(
        self,
        *,
        auto: bool = False,
        device: str = "cpu",
        events: int = 65536,
        shapes: bool = False,
        memory: bool = False,
        flops: bool = False,
        kernels: bool = False,
        logger: Logger | None = None,
        output: str | os.PathLike[str] | None = None,
        interval: float = 5.0,
        children: bool = False,
        schedule: Schedule | None = None,
        nvtx: bool = False,
    ) -> None:
        check_choice("device", device, ("cpu", "cuda"))
        events = check_count("events", events, 0, MOST_EVENTS)
        if logger is not None and not hasattr(logger, "info"):
            raise TypeError(f"logger must be a logging.Logger, not {type(logger).__name__}")
        if logger is not None and not shapes:
            raise ValueError("a logger gets what shapes=True notes: set that too")
        self._logger = logger
        self._is_logging = False
        self._output = None if output is None else os.fsdecode(output)
        if self._output == "":
            raise ValueError("output must name a folder, or be None")
        self._interval = check_seconds("interval", interval, *INTERVALS)
        self._children = bool(children) or output is not None
        if not isinstance(schedule, Schedule | None):
            kind = type(schedule).__name__
            raise TypeError(f"schedule must be a scopeline.Schedule or None, not {kind}")
        self._options = {
            "events": events,
            "auto": bool(auto),
            "gpu": device == "cuda",
            "nvtx": bool(nvtx),
            "shapes": bool(shapes),
            "memory": bool(memory),
            "flops": bool(flops),
            "kernels": bool(kernels),
            "schedule": (0, 1, 1) if schedule is None else schedule._numbers(),
        }
        self._folder: OutputFolder | None = None
        self._session: Session | None = None
        self._result: Profile | None = None

    def start(self) -> Self:
        """Begins a new recording. The last one's profile is forgotten."""
        if self._session is not None:
            raise RuntimeError("this Profiler is already recording; stop() it, or use a second one")
        try:
            self._begin()
        except BaseException:  # such as an interrupt, after which no `with` block would stop it
            if self._session is not None:
                self._session.stop()
            self._release()
            raise
        return self

    def stop(self) -> Profile:
        """Ends the recording. Calling it again returns the same profile."""
        session, folder = self._session, self._folder
        if session is not None:
            data = folder.stop(session) if folder else session.stop()
            self._result = self._result or Profile(data)  # another thread may have been first
            self._release()
        return self._final_profile()

    def step(self, samples: int | None = None) -> None:
        """Ends a step, in which `samples` items were dealt with, and begins the next."""
        if samples is not None and not (type(samples) is int and 0 <= samples <= sys.maxsize):
            samples = check_count("samples", samples, 0, sys.maxsize)
        session = self._session
        if session is not None:
            session.step(samples)

    def reset(self) -> Profile:
        """Returns the profile so far and begins anew, in one step, so that no call falls between.

        A call that is open counts where it ends, with its whole duration.
        """
        session, folder = self._session, self._folder
        if session is None:
            return Profile(empty_profile())
        return Profile(folder.reset(session) if folder else session.reset())

    def snapshot(self) -> Profile:
        """The profile so far, while the recording goes on; after stop(), the final one."""
        session, folder = self._session, self._folder
        if session is None:
            return self._final_profile()
        return Profile(folder.snapshot(session) if folder else session.snapshot())

    @property
    def profile(self) -> Profile:
        """The same as snapshot()."""
        return self.snapshot()

    def __enter__(self) -> Self:
        return self.start()

    def _leave(self, *exception: object) -> None:
        self.stop()

    if TYPE_CHECKING:

        def __exit__(self, *exception: object) -> None: ...

    else:
        # An interrupt may come before stop() has begun, or in the middle of it.
        __exit__ = method_with_clean_up(_leave, stop)

    def __del__(self) -> None:
        # Nobody could stop it now, and it would keep every later perf_guard from printing.
        if session := getattr(self, "_session", None):
            session.stop()
            if not sys.is_finalizing():
                self._release()

    def _begin(self) -> None:
        self._result = None
        folder = None
        if self._children and ENABLED:
            from scopeline._recording.output_folder import OutputFolder

            self._folder = OutputFolder(self._output)
            folder = os.fsencode(self._folder.path), self._interval, not self._folder.is_temporary
        if IS_PURE and (self._output is not None or self._logger is not None):
            explain_once()
        self._session = Session(self._options, folder)
        if self._folder:
            self._folder.open()
        if self._output is not None:
            _writing.add(self)
        if self._logger is not None:
            self._is_logging = True
            loggers.append(self._logger)
        if any(map(self._options.get, INTEGRATED_OPTIONS)):
            note_sessions_changed()

    def _release(self) -> None:
        """It may be interrupted, and called again."""
        if self._is_logging and self._logger is not None:
            self._is_logging = False
            loggers.remove(self._logger)
        if self._folder:
            self._folder.close()
        _writing.discard(self)
        if any(map(self._options.get, INTEGRATED_OPTIONS)):
            note_sessions_changed()
        self._session = None

    def _final_profile(self) -> Profile:
        if self._result is None:
            raise RuntimeError("this Profiler has not recorded yet; call start() first")
        return self._result
