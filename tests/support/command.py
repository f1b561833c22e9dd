"""Runs the installed command, and makes small traces for it."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
from contextlib import suppress

COMMAND = [sys.executable, "-m", "scopeline"]


def scopeline(*arguments, returncode=0, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        timeout=120,
        **{"encoding": "utf-8", **options},
    )
    assert result.returncode == returncode, result.stderr
    return result


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def report(*arguments):
    return strict_json(scopeline("report", *arguments, "--format", "json").stdout)


def error_of(*arguments, returncode=1, **options):
    """The message of a command that must fail with one line, and print nothing else."""
    result = scopeline(*arguments, returncode=returncode, **options)
    (line,) = result.stderr.splitlines()
    assert result.stdout == ""
    assert line.startswith("scopeline: error: ")
    return line.removeprefix("scopeline: error: ")


class Terminal:
    """The command, with its output and its errors on a pseudo-terminal."""

    def __init__(self, *arguments, columns=80, env=None, **options):
        self.screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        plain = {"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            **{"stdin": subprocess.DEVNULL, "stdout": device, "stderr": device, **options},
            env={**os.environ, **plain, **(env or {})},
        )
        os.close(device)
        self.shown = b""

    def read(self):
        with suppress(OSError):  # how a pseudo-terminal ends
            self.shown += os.read(self.screen, 65536)
            return True
        return False

    def text(self):
        while self.read():
            pass
        os.close(self.screen)
        self.process.wait(timeout=120)
        return self.shown.decode().replace("\r\n", "\n")


def event(name, start, duration, **fields):
    """A complete slice, timed in microseconds."""
    return {"ph": "X", "name": name, "ts": start, "dur": duration, "pid": 1, "tid": 1, **fields}


def write_trace(path, events, **keys):
    path.write_text(json.dumps({**keys, "traceEvents": events}))
    return path
