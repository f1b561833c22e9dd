import errno
import os

from scopeline import load
from support.checks import calls
from support.native import build, run


def test_a_cpp_program_saves_what_python_loads(tmp_path):
    program, saved = build("save.cpp", tmp_path / "program"), tmp_path / "saved.json"
    saved.write_text("old")
    outcomes = run(program, saved, tmp_path / "no/folder.json", tmp_path).stdout.split()
    assert list(map(int, outcomes)) == [0, errno.ENOENT, errno.EISDIR]
    assert calls(load(saved)) == {r'bad \xff "name"': 3}
    assert len(load(saved).events()) == 3
    assert sorted(os.listdir(tmp_path)) == ["program", "saved.json"]
