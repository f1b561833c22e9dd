import os
import textwrap

import pytest

from support.in_process import command  # noqa: F401
from support.native import build

LAUNCHERS = ("RANK", "WORLD_SIZE", "SLURM", "OMPI_", "PMI", "MV2_", "TORCHELASTIC", "MASTER_")
LAUNCHERS += ("LOCAL_", "NODE_RANK")


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch):
    for name in list(os.environ):
        if name.startswith(LAUNCHERS):
            monkeypatch.delenv(name)


@pytest.fixture
def script(tmp_path):
    """Writes a program, which spawned children need to be a file."""

    def write(source, name="program.py"):
        path = tmp_path / name
        path.write_text("from scopeline import *\n" + textwrap.dedent(source))
        return path

    return write


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    return build("guest.cpp", tmp_path_factory.mktemp("guest") / "program")
