"""The folder of a Profiler that writes checkpoints, or follows its children."""

from __future__ import annotations

import atexit
import errno
import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress

from scopeline._io.reading import merge_with
from scopeline._native import ProfileData, Session
from scopeline._recording.children import invite_children


class OutputFolder:
    """Without a `path`, it is a temporary one for the children alone."""

    def __init__(self, path: str | None) -> None:
        self.is_temporary = path is None
        self._owner = os.getpid()
        self._reading = threading.RLock()  # a reset removes the files that a snapshot reads
        if path is None:
            path = tempfile.mkdtemp(prefix="scopeline-")
        os.makedirs(path, exist_ok=True)
        if not os.access(path, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        self.path = os.path.abspath(path)
        if self.is_temporary:
            atexit.register(self.close)  # in case the profiler is never stopped

    def open(self) -> None:
        invite_children()

    def snapshot(self, session: Session) -> ProfileData:
        own, whole = self._read(session.snapshot)
        return own if whole is own else whole.as_running()

    def reset(self, session: Session) -> ProfileData:
        return self._read(session.reset, session.forget_earlier_children)[1]

    def stop(self, session: Session) -> ProfileData:
        return self._read(session.stop)[1]

    def close(self) -> None:
        atexit.unregister(self.close)
        invite_children()
        if self.is_temporary and os.getpid() == self._owner:
            # Not rmtree(), which closes a descriptor twice if an interrupt lands in it.
            with suppress(OSError):
                for name in os.listdir(self.path):
                    with suppress(FileNotFoundError):
                        os.unlink(os.path.join(self.path, name))
                os.rmdir(self.path)

    def _read(
        self, read: Callable[..., ProfileData], afterwards: Callable[[], None] = lambda: None
    ) -> tuple[ProfileData, ProfileData]:
        """This process's profile, and that with its children's."""
        children: list[str | ProfileData] = []
        with self._reading if os.getpid() == self._owner else nullcontext():
            own = read(children)
            try:
                files = [child for child in children if isinstance(child, str)]
                unsaved = [child for child in children if not isinstance(child, str)]
                return own, merge_with([own, *unsaved], files) if children else own
            finally:
                afterwards()
