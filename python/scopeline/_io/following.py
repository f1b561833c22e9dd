"""Follows a folder while its job writes to it."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from scopeline._io.reading import files_of, read
from scopeline._io.runs import latest_run
from scopeline._native import ProfileData

Stamp = tuple[int, int]  # of one version of a file: when it was written, and its inode
Kept = TypeVar("Kept")


class FollowedRun(Generic[Kept]):
    """What is kept of each file of its latest run. One is read again only when it has changed."""

    def __init__(
        self, folder: str, keep: Callable[[ProfileData, Stamp, Kept | None], Kept]
    ) -> None:
        """`keep` is also given what it kept of the file's version before."""
        self._folder, self._keep = folder, keep
        self._stamps: dict[str, Stamp] = {}
        self.kept: dict[str, Kept] = {}
        self.warnings: list[str] = []

    def refresh(self) -> None:
        files: list[str] = []
        with suppress(ValueError):  # the job has yet to write
            files, self.warnings = latest_run(self._folder, files_of(self._folder))
        for file in files:
            with suppress(OSError, ValueError):  # what it had before still counts
                status = os.stat(file)
                if self._stamps.get(file) != (stamp := (status.st_mtime_ns, status.st_ino)):
                    data = read([file], events=False)
                    self.kept[file] = self._keep(data, stamp, self.kept.get(file))
                    self._stamps[file] = stamp
        self.kept = {file: self.kept[file] for file in files if file in self.kept}
        self._stamps = {file: self._stamps[file] for file in self.kept}
