import textwrap

import pytest

from gpu import driver
from kernel_timing import cupti

PRELUDE = """
from gpu.scenario import *
from kernel_timing.cupti import *
import scopeline
from scopeline import Schedule
"""


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    return driver.build(folder, flags=["-O0"]), cupti.build(folder)


@pytest.fixture
def scenario(libraries):
    """Runs a program against both stand-ins, which must find nothing to object to."""

    def run(source, *, returncode=0, **variables):
        variables["STAND_IN_CUPTI"] = str(libraries[1])
        outcome = driver.run_isolated(
            PRELUDE + textwrap.dedent(source), libraries[0], timeout=90, env=variables
        )
        assert outcome.returncode == returncode, outcome.stdout + outcome.stderr
        assert outcome.violations == []
        return outcome

    return run
