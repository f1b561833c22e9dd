import textwrap
from pathlib import Path

import pytest

from support.in_process import command  # noqa: F401


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def files(contents):
        for name, text in contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
            Path(name).write_bytes(data)

    return files


@pytest.fixture
def stripped(command, write):  # noqa: F811
    """The text of one file after stripping, and what was listed."""

    def strip(text):
        write({"a.py": text})
        lines = command("strip", "a.py", "-o", "b.py").err.splitlines()[:-1]
        data = Path("b.py").read_bytes()
        left = [line.removeprefix("scopeline: left: a.py:") for line in lines]
        return data if isinstance(text, bytes) else data.decode(), left

    return strip
