"""The system calls for signals that Python lacks."""

import ctypes
import os
import signal
import struct
from contextlib import suppress
from typing import NamedTuple

CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}

LIBC = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG = 1
_RECORD = struct.Struct("IxxxxiI112x")  # signalfd_siginfo


class Received(NamedTuple):
    number: int
    code: int  # above 0 if the kernel sent it
    sender: int


class Inbox:
    """Readable while a signal waits for the process that reads it. All must be blocked."""

    def __init__(self) -> None:
        every = ctypes.create_string_buffer(128)
        LIBC.sigfillset(every)
        self._descriptor: int = LIBC.signalfd(-1, every, os.O_CLOEXEC | os.O_NONBLOCK)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def fileno(self) -> int:
        return self._descriptor

    def take(self) -> list[Received]:
        records = b""
        with suppress(BlockingIOError):
            while True:
                records += os.read(self._descriptor, 64 * _RECORD.size)
        return [Received(*fields) for fields in _RECORD.iter_unpack(records)]


def die_with_parent() -> None:
    LIBC.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def take_default_action(number: int) -> None:
    """Of a signal that is blocked. It returns if that is to stop, once we are continued."""
    if number in CATCHABLE:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, {number}))
