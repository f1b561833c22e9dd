"""Integrations that are attached only while a session with some option is open."""

from __future__ import annotations

import os
from _thread import RLock

from scopeline._integrations.import_watch import when_imported
from scopeline._native import has_session_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline.torch._patches import Patches


class WhileOpen:
    """Each is a library, a file of the package, and what is lost if its attach() raises."""

    def __init__(self, option: str, package: str, *integrations: tuple[str, str, str]) -> None:
        self._option, self._package, self._integrations = option, package, integrations
        self._lock = RLock()
        self._attached: dict[tuple[str, str], Patches] | None = None  # None unless one is open
        self._awaited: set[tuple[str, str]] = set()
        self._failed: set[tuple[str, str]] = set()
        os.register_at_fork(after_in_child=self._after_fork)

    def follow_sessions(self) -> None:
        """Call it whenever such a session may have started or stopped."""
        with self._lock:
            if has_session_with(self._option) != (self._attached is not None):
                self._begin() if self._attached is None else self._end()

    def _begin(self) -> None:
        self._attached = {}
        for library, file, otherwise in self._integrations:
            if (library, file) not in self._awaited | self._failed:
                self._await(library, file, otherwise)

    def _end(self) -> None:
        attached, self._attached = self._attached or {}, None
        for patches in reversed(attached.values()):
            patches.undo()

    def _await(self, library: str, file: str, otherwise: str) -> None:
        key = library, file

        def attach() -> None:
            # Outside the lock, which a thread that is importing may be waiting for.
            from scopeline.torch._patches import Patches

            self._awaited.discard(key)
            self._failed.add(key)
            integration = __import__(f"{self._package}.{file}", fromlist=["attach"])
            with self._lock:
                if self._attached is not None and key not in self._attached:
                    patches = Patches()
                    try:
                        integration.attach(patches, library)
                    except BaseException:
                        patches.undo()
                        raise
                    self._attached[key] = patches
            self._failed.discard(key)

        self._awaited.add(key)
        when_imported(library, attach, otherwise)

    def _after_fork(self) -> None:
        self._lock._at_fork_reinit()  # type: ignore[attr-defined]
        if self._attached is not None:
            self.follow_sessions()
