"""-o replaces a file whole or not at all, and never an input."""

import os
import resource
import subprocess

import pytest

from support.command import COMMAND, error_of, scopeline

pytestmark = pytest.mark.parametrize("command", ["report", "export"])


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_replaced(trace, tmp_path, command, link):
    before, target = trace.read_bytes(), trace
    if link:
        link(trace, target := tmp_path / "other.json")
    assert "is an input" in error_of(command, trace, "-o", target)
    assert trace.read_bytes() == before


def test_nor_one_in_a_folder_or_on_standard_input(trace, command):
    assert "is an input" in error_of(command, trace.parent, "-o", trace)
    with trace.open() as redirected:
        assert "is an input" in error_of(command, "-", "-o", trace, stdin=redirected)


def test_a_failed_write_keeps_the_old_file(trace, tmp_path, command):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (target := tmp_path / "old.json").write_text("old")
    assert "too large" in error_of(command, trace, "-o", target, preexec_fn=limit_file_size)
    assert target.read_text() == "old"
    assert set(tmp_path.iterdir()) == {trace, target}


def test_a_missing_folder_is_named_before_any_file_is_read(tmp_path, command):
    target = tmp_path / "nowhere" / "out.json"
    assert error_of(command, "absent.json", "-o", target).startswith(f"{target}: its folder is")


def test_a_folder_is_no_output(trace, tmp_path, command):
    assert "names no file" in error_of(command, trace, "-o", f"{tmp_path}/new/", returncode=2)


def test_dev_stdout_can_be_appended_to(trace, tmp_path, command):
    (log := tmp_path / "log").write_text("old\n")
    with log.open("a") as appending:
        subprocess.run([*COMMAND, command, trace, "-o", "/dev/stdout"], stdout=appending)
    assert log.read_text() == "old\n" + scopeline(command, trace).stdout


def test_a_named_pipe_is_written_to_and_not_replaced(trace, tmp_path, command):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    scopeline(command, trace, "-o", pipe)
    assert b"gemm" in os.read(reader, 65536)
    os.close(reader)
    assert pipe.is_fifo()
