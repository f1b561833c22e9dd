"""An interactive shell on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess


class Shell:
    def __init__(self, **variables):
        self._screen, device = pty.openpty()
        self._process = subprocess.Popen(
            ["bash", "--norc", "--noprofile", "--noediting"],
            env={**os.environ, "PS1": "READY ", "HISTFILE": "", "LC_ALL": "C", **variables},
            preexec_fn=lambda: os.login_tty(device),
        )
        os.close(device)
        self.shown, self._read_to = "", 0
        self.expect("READY")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._screen)  # the shell passes the hang-up on to its jobs
        self._process.wait(60)

    def type(self, text):
        os.write(self._screen, text.encode())

    def expect(self, pattern):
        """In what has been shown since the last match."""
        while not (found := re.compile(pattern, re.S).search(self.shown, self._read_to)):
            assert select.select([self._screen], [], [], 60)[0], self.shown
            self.shown += os.read(self._screen, 65536).decode(errors="replace")
        self._read_to = found.end()
        return found
