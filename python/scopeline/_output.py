"""The folder of a Profiler that writes checkpoints, or follows its children."""

from __future__ import annotations

import atexit
import errno
import os
import shutil
import tempfile

from scopeline._children import invite_children, with_children
from scopeline._native import ProfileData, Session


class OutputFolder:
    """Without a `path`, it is a temporary one for the children alone."""

    def __init__(self, path: str | None) -> None:
        self.is_temporary = path is None
        self._owner = os.getpid()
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
        session.flush_children()
        own = session.snapshot()
        whole = with_children(own, self.path)
        return own if whole is own else whole.as_running()

    def final(self, own: ProfileData) -> ProfileData:
        return with_children(own, self.path)

    def close(self) -> None:
        atexit.unregister(self.close)
        invite_children()
        if self.is_temporary and os.getpid() == self._owner:
            shutil.rmtree(self.path, ignore_errors=True)
