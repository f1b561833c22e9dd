"""Runs a program as if nothing stood between it and whoever started us."""

import os
import resource
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

from scopeline._cli.launcher.hang_watch import HangWatch
from scopeline._cli.launcher.relay import Relay
from scopeline._cli.launcher.signals import CATCHABLE, die_with_parent, take_default_action

_STANDARD_ERROR = 2


def run_program(command: Sequence[str], environment: Mapping[str, str], watch: HangWatch) -> int:
    """Its exit code, or minus the signal that ended it. All signals stay blocked afterwards."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, CATCHABLE)
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or else there may be no exit code

    def prepare() -> None:
        die_with_parent()  # SIGKILL cannot be passed on
        relay.forget()
        signal.signal(signal.SIGCHLD, on_child)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    with closing(Relay(command)) as relay:
        program = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
        _let_go_of_its_files()
        watch.start()
        program.returncode = status = relay.serve(program.pid)
        watch.stop()
    return status


def end_as(status: int) -> int:
    """Dies of the same signal, which a shell or a scheduler tells from any exit code."""
    if status >= 0:
        return status
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the program's
    take_default_action(-status)
    return 128 - status


def _let_go_of_its_files() -> None:
    """The other end of a pipe must notice when the program closes it."""
    with suppress(OSError), open(os.devnull, "r+b", buffering=0) as nothing:
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):  # that of the listing is gone
                if descriptor != _STANDARD_ERROR and os.get_inheritable(descriptor):
                    os.dup2(nothing.fileno(), descriptor)
