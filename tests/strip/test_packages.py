"""Folders: imports between their modules, what is copied, and what is never touched."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = {
    "src/app/__init__.py": "from . import timing\nfrom .model import run\n",
    "src/app/timing.py": """
        import scopeline as sl
        from scopeline import count, scope as timed
        STEP = timed("step")
        print("timing imported")
    """,
    "src/app/model.py": """
        from .timing import STEP
        from app import timing
        from app.timing import *

        @timing.timed("run")
        def run():
            with STEP, timing.sl.scope("a"):
                count("calls")
                raise KeyError
    """,
    "src/app/data/table.bin": b"\0scopeline\xff",
}


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@pytest.mark.parametrize(("source", "target"), [("src", "out"), ("src/app", "out/app")])
def test_a_package_runs_where_scopeline_is_not_installed(command, write, source, target):
    write(PACKAGE)
    before = contents("src")
    assert "2 of 3 Python files" in command("strip", source, "-o", target, "--check").err
    assert contents("src") == before
    assert contents("out")["app/data/table.bin"] == before["app/data/table.bin"]
    script = "import importlib.util as u, app; assert not u.find_spec('scopeline'); app.run()"
    bare = [sys.executable, "-S", "-c", script]
    result = subprocess.run(bare, cwd="out", capture_output=True, text=True)
    assert result.stdout == "timing imported\n"
    assert 'model.py", line 9, in run' in result.stderr
    assert result.stderr.endswith("KeyError\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("user.py", "from .timing import scope\nstack.enter_context(scope('a'))\n"),
        ("user.py", "import app.timing\nprint(app.timing.scope)\n"),
        ("user.py", "from .timing import *\nprint(scope)\n"),
        ("user.py", "from .timing import scope\nprint 'not Python 3'\n"),
        ("__init__.py", "from .timing import scope\n"),
        ("user.py", "from .timing import scope\n__all__ = []\n__all__ += ['scope']\n"),
    ],
)
def test_an_import_stays_for_another_module_that_needs_it(command, write, name, text):
    timing = "from scopeline import scope\nwith scope('a'): pass\n"
    write({"app/__init__.py": "", "app/timing.py": timing, f"app/{name}": text})
    assert f"left: app/{name}:" in command("strip", "app", "-o", "out", "--check", returncode=1).err
    assert Path("out/timing.py").read_text() == "from scopeline import scope\nif True: pass\n"
    assert Path("out", name).read_text() == text


def test_a_handle_stays_if_another_module_reads_it(command, write):
    write({"app/a.py": "import scopeline\nwith scopeline.perf_guard('a') as perf: pass\n"})
    command("strip", "app", "--check")
    write({"app/b.py": "from a import perf\n"})
    assert "`as perf` is used" in command("strip", "app", "--check", returncode=1).err


def test_code_without_guards_is_unchanged(command, write):
    library = contents(Path(asyncio.__file__).parent)
    chosen = {f"lib/{name}": data for name, data in library.items() if name.startswith("t")}
    # Beside a file that has guards, each of the others is parsed.
    write(chosen | {"lib/old.py": b"print 1", "lib/own.py": "from scopeline import count\n"})
    command("strip", "lib", "-o", "out", "--check")
    assert len(chosen) > 5
    assert contents("out") == contents("lib") | {"own.py": b"pass\n"}


@pytest.mark.parametrize(
    "data", [b"import scopeline\ndef f(:", "import scopeline".encode("utf-16")]
)
def test_what_python_cannot_parse_is_copied_and_listed(stripped, data):
    text, (left,) = stripped(data)
    assert text == data
    assert "cannot be parsed" in left


def test_links_are_followed_modes_kept_and_caches_left_behind(command, write):
    write({"real.py": "import scopeline\nx = 1\n", "app/__pycache__/a.pyc": "", "out/other": ""})
    write({"app/.venv/pyvenv.cfg": "", "app/.git/HEAD": ""})
    os.symlink("../real.py", "app/a.py")
    os.chmod("real.py", 0o555)
    os.link("real.py", "out/a.py")
    command("strip", "app", "-o", "out")
    assert contents("out") == {"a.py": b"\nx = 1\n", "other": b""}
    assert os.stat("out/a.py").st_mode & 0o777 == 0o555
    assert Path("real.py").read_text() == "import scopeline\nx = 1\n"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("app -o app", 1, "would change the source"),
        ("app -o app/build", 1, "would change the source"),
        ("app -o link", 1, "would change the source"),
        ("app -o linked", 1, "would change the source"),
        ("app/a.py -o app", 1, "would change the source"),
        ("app/a.py -o link/a.py", 1, "would change the source"),
        ("absent -o out", 1, "No such file"),
        ("app", 2, "give -o TARGET"),
    ],
)
def test_the_source_is_never_written_to(command, write, arguments, code, cause):
    write({"app/a.py": "import scopeline\n", "app/sub/b.py": "import scopeline\n", "linked/x": ""})
    os.symlink("app", "link")
    os.symlink("../app/sub", "linked/sub")
    before = contents(".")
    assert cause in command("strip", *arguments.split(), returncode=code).err
    assert contents(".") == before
