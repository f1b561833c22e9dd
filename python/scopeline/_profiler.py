"""An explicit recording."""

from __future__ import annotations

from scopeline._arguments import check_choice, check_count
from scopeline._native import MOST_EVENTS, Session
from scopeline._operators.loggers import loggers
from scopeline._profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger
    from typing import Self


class Profiler:
    """Records the scopes of every thread, and prints nothing.

    Use it as a context manager, or call start() and stop(). Started inside another recording, it
    is a window on that one. `events` is the size of each thread's buffer of latest calls; with 0,
    only statistics are kept. With device="cuda", scopes are timed on the GPU too, unless they say
    otherwise. With `shapes`, operators and observed modules note what they are called with, and a
    `logger` gets each such call as it ends. With `memory`, they note the sizes of their outputs.
    With `nvtx`, they also appear in Nsight.
    """

    __module__ = "scopeline"

    def __init__(
        self,
        *,
        device: str = "cpu",
        events: int = 65536,
        shapes: bool = False,
        memory: bool = False,
        logger: Logger | None = None,
        nvtx: bool = False,
    ) -> None:
        check_choice("device", device, ("cpu", "cuda"))
        self._gpu = device == "cuda"
        self._events = check_count("events", events, 0, MOST_EVENTS)
        self._nvtx = bool(nvtx)
        self._shapes, self._memory = bool(shapes), bool(memory)
        if logger is not None and not hasattr(logger, "info"):
            raise TypeError(f"logger must be a logging.Logger, not {type(logger).__name__}")
        if logger is not None and not shapes:
            raise ValueError("a logger gets what shapes=True notes: set that too")
        self._logger = logger
        self._session: Session | None = None
        self._result: Profile | None = None

    def start(self) -> Self:
        """Begins a new recording. The last one's profile is forgotten."""
        if self._session is not None:
            raise RuntimeError("this Profiler is already recording; stop() it, or use a second one")
        self._result = None
        self._session = Session(self._events, self._gpu, self._nvtx, self._shapes, self._memory)
        if self._logger is not None:
            loggers.append(self._logger)
        return self

    def stop(self) -> Profile:
        """Ends the recording. Calling it again returns the same profile."""
        session = self._session
        if session is not None:
            self._result = Profile(session.stop())
            self._session = None
            if self._logger in loggers:
                loggers.remove(self._logger)
        return self._final_profile()

    def reset(self) -> None:
        """Forgets what was measured so far. Open scopes stay open, and their clocks restart."""
        session = self._session
        if session is not None:
            session.reset()

    def snapshot(self) -> Profile:
        """The profile so far, while the recording goes on; after stop(), the final one."""
        session = self._session
        return self._final_profile() if session is None else Profile(session.snapshot())

    @property
    def profile(self) -> Profile:
        """The same as snapshot()."""
        return self.snapshot()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __del__(self) -> None:
        # Nobody could stop it now, and it would keep every later perf_guard from printing.
        if getattr(self, "_session", None) is not None:
            self.stop()

    def _final_profile(self) -> Profile:
        if self._result is None:
            raise RuntimeError("this Profiler has not recorded yet; call start() first")
        return self._result
