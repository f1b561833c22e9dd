"""An idle child that says which signals it was sent. A signal does not say who else got it."""

import ctypes
import os
import select
import signal
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scopeline._cli.launcher.signals import LIBC, Inbox, die_with_parent

_PR_SET_NAME = 15
_POLL_SECONDS = 0.05
_REQUEST = struct.Struct("i")  # the pid of a stopped program, or 0 for an answer
_ANSWER = b"\0"  # any other byte is a signal's number
_STATE, _ARGUMENTS_START, _ARGUMENTS_END = 0, 45, 46


class Witness:
    def __init__(self, inbox: Inbox, command: Sequence[str], *, in_our_group: bool) -> None:
        self._line, far_end = socket.socketpair()
        with far_end:
            self.pid = os.fork()
            if self.pid == 0:
                try:
                    die_with_parent()
                    if not in_our_group:
                        os.setpgid(0, 0)
                    _close_all_but(inbox.fileno(), far_end.fileno())
                    with suppress(OSError):
                        _resemble(command)
                    _serve(inbox, far_end)
                finally:
                    os._exit(0)
        self.is_alive = True

    def fileno(self) -> int:
        return self._line.fileno()

    def ask(self) -> list[int]:
        """The signals that it has got since it was last asked."""
        self._send(0)
        said = b""
        while self.is_alive and _ANSWER not in said:
            if wait_for([self._line], _POLL_SECONDS):
                try:
                    more = self._line.recv(4096)
                except ConnectionError:
                    more = b""
                said += more
                self.is_alive = bool(more)
            elif _is_stopped(self.pid):  # with the whole group, and we alone were continued
                os.kill(self.pid, signal.SIGCONT)
        return list(said.replace(_ANSWER, b""))

    def wake_us_with(self, program: int) -> None:
        """Until it is next asked, it continues us once that process is no longer stopped."""
        self._send(program)

    def dismiss(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self._line.close()

    def _send(self, request: int) -> None:
        with suppress(ConnectionError):
            self._line.send(_REQUEST.pack(request), socket.MSG_NOSIGNAL)


def wait_for(sources: Sequence[Inbox | Witness | socket.socket], seconds: float | None) -> set[int]:
    """The descriptors that can be read. Not by select(), which takes none above 1023."""
    poll = select.poll()
    for source in sources:
        poll.register(source, select.POLLIN)
    return {ready for ready, _ in poll.poll(None if seconds is None else max(seconds, 0) * 1000)}


def _serve(inbox: Inbox, line: socket.socket) -> None:
    parent, stopped = os.getppid(), 0
    while True:
        ready = wait_for([inbox, line], _POLL_SECONDS if stopped else None)
        said = bytes(one.number for one in inbox.take() if one.sender != parent)
        if line.fileno() in ready:
            (stopped,) = _REQUEST.unpack(line.recv(_REQUEST.size))
            said += b"" if stopped else _ANSWER
        elif stopped and not _is_stopped(stopped):
            os.kill(parent, signal.SIGCONT)
        line.sendall(said)


def _close_all_but(*kept: int) -> None:
    start = 0
    for end in *sorted(kept), os.sysconf("SC_OPEN_MAX"):
        if start < end:
            os.closerange(start, end)
        start = end + 1


def _resemble(command: Sequence[str]) -> None:
    """So that a `pkill` that finds our parent finds us only if it finds the program too."""
    name = os.fsencode(os.path.basename(command[0]))
    LIBC.prctl(_PR_SET_NAME, name if name.startswith(b"python") else b"witness")
    status = _status_of("self")
    start, end = int(status[_ARGUMENTS_START]), int(status[_ARGUMENTS_END])
    label = b"witness "
    if (room := end - start - len(label) - 1) > 0:
        title = label + os.fsencode(" ".join(command))[-room:]
        ctypes.memmove(start, title.ljust(end - start, b"\0"), end - start)


def _is_stopped(pid: int) -> bool:
    with suppress(OSError):
        return _status_of(str(pid))[_STATE] == b"T"
    return False


def _status_of(process: str) -> list[bytes]:
    return Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()
