from pathlib import Path

import pytest

import scopeline
from support.checks import ROOT
from support.native import pip_install


@pytest.fixture(scope="session")
def extensions(tmp_path_factory):
    """A folder laid out like site-packages, with a pybind11 and a nanobind extension."""
    folder = tmp_path_factory.mktemp("extensions")
    for project in "examples/cpp_layer", "tests/native/extensions":
        pip_install(ROOT / project, folder, "-C", "cmake.build-type=None")
    (folder / "scopeline").symlink_to(Path(scopeline.__file__).parent)
    return folder
