import os
import textwrap
from pathlib import Path

import pytest

from gpu.driver import build, run_isolated

PRELUDE = "from gpu.scenario import *\n"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return Path(os.environ.get("STAND_IN_FOLDER") or tmp_path_factory.mktemp("stand_in"))


@pytest.fixture(scope="session")
def library(folder):
    return build(folder)


@pytest.fixture
def scenario(library):
    """Runs a program against the stand-in driver, which must find nothing to object to."""

    def run(source, *, driver=library, returncode=0, env=None):
        outcome = run_isolated(PRELUDE + textwrap.dedent(source), driver, timeout=60, env=env)
        assert outcome.returncode == returncode, outcome.stdout + outcome.stderr
        assert outcome.violations == []
        return outcome

    return run
