"""Runs a program as if nothing stood between it and whoever started us."""

import ctypes
import os
import resource
import signal
import subprocess
from collections.abc import Mapping, Sequence

_FORWARDED = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM),
}
_FROM_KEYBOARD = signal.SIGINT, signal.SIGQUIT
_SI_KERNEL = 0x80
_PR_SET_PDEATHSIG = 1


def run_program(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Its exit code, or minus the signal that ended it. Those signals stay blocked afterwards."""
    watched = {*_FORWARDED, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    prctl = ctypes.CDLL(None).prctl

    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))  # the one that cannot be passed on
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

    program = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
    while (status := program.poll()) is None:
        received = signal.sigwaitinfo(watched)
        # A terminal sends these to the program as well, and so does the program to its own group.
        has_it = received.si_code == _SI_KERNEL and received.si_signo in _FROM_KEYBOARD
        if received.si_signo in _FORWARDED and not has_it and received.si_pid != program.pid:
            program.send_signal(received.si_signo)
    return status


def end_as(status: int) -> int:
    """Dies of the same signal, which a shell or a scheduler tells from any exit code."""
    if status >= 0:
        return status
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the program's
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
    os.kill(os.getpid(), -status)
    return 128 - status
