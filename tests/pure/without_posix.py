"""Importing this takes from Python what its Windows build lacks."""

import os
import signal
import sys

_OS = """fork register_at_fork sched_getaffinity sched_setaffinity sysconf uname getloadavg getuid
    getpgid getpgrp setpgid killpg wait4 mkfifo O_CLOEXEC O_NONBLOCK WNOHANG WUNTRACED"""
_SIGNALS_THAT_STAY = "SIGABRT SIGFPE SIGILL SIGINT SIGSEGV SIGTERM SIG_DFL SIG_IGN"

for name in _OS.split():
    delattr(os, name)
for name in dir(signal):
    if name.startswith(("SIG", "pthread_", "sigwait")) and name not in _SIGNALS_THAT_STAY.split():
        delattr(signal, name)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
