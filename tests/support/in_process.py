"""For tests that run many commands, and not of how a process starts or ends."""

import sys

import pytest

from scopeline._cli.app import run


@pytest.fixture
def command(monkeypatch, capfd):
    """The command line in this process, which has paid for its imports already."""

    def call(*arguments, returncode=0):
        monkeypatch.setattr(sys, "argv", ["scopeline", *map(str, arguments)])
        code = run()
        captured = capfd.readouterr()
        assert code == returncode, captured.err
        return captured

    return call
