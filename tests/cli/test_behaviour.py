"""How the command treats its streams, its signals and its mistakes."""

import gzip
import json
import os
import re
import signal
import subprocess

import pytest

from scopeline import __version__
from support.checks import run_python
from support.command import COMMAND, Terminal, error_of, event, report, scopeline, write_trace

ESCAPE = "\x1b"


@pytest.fixture
def damaged(trace):
    trace.write_text(trace.read_text()[:-20])
    return trace


def test_version():
    assert scopeline("--version").stdout == f"scopeline {__version__}\n"


@pytest.mark.parametrize("command", [[], ["report"], ["export"]])
def test_help_has_examples_and_fits_80_columns(command):
    text = scopeline(*command, "--help").stdout
    assert re.search(r"Examples:\n +scopeline ", text)
    assert max(map(len, text.splitlines())) <= 80


def test_no_command_shows_the_help_and_fails():
    assert "Commands:" in scopeline(returncode=2).stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(trace, pack):
    piped = scopeline("report", "-", input=pack(trace.read_bytes()), encoding=None)
    assert piped.stdout.decode() == scopeline("report", trace).stdout
    assert piped.stderr == b""


@pytest.mark.parametrize(
    ("options", "valid"),
    [
        (["--view", "tree"], "'timeline', 'flat', "),
        (["--sort", "mean"], "'calls', 'total', 'self', 'min', 'max', 'ave'"),
        (["--format", "xml"], "'text', 'json', 'csv'"),
        (["--device", "tpu"], "'cpu', 'gpu'"),
        (["--top", "-1"], "from 0"),
        (["--top", "9" * 30], "from 0"),
        (["--iterations", "many"], "whole number"),
        (["--veiw", "flat"], "--view"),
    ],
)
def test_a_bad_option_is_refused_before_any_file_is_read(options, valid):
    assert valid in error_of("report", "missing.json", *options, returncode=2)


@pytest.mark.parametrize("content", [None, b"", bytes(range(256)), b'{"name": "x"}', b"\x1f\x8bno"])
@pytest.mark.parametrize("command", ["report", "export"])
def test_a_bad_file_is_named_in_one_line(tmp_path, content, command):
    path = tmp_path / "bad\n.json"
    if content is not None:
        path.write_bytes(content)
    assert "bad\\n.json" in error_of(command, path)


def test_without_a_file_the_error_says_what_to_do(tmp_path):
    assert "name a file" in error_of("report", cwd=tmp_path)


@pytest.mark.parametrize(
    "options", [("--view", "timeline"), ("--view", "mxnet"), ("--format=csv",)]
)
def test_warnings_go_to_standard_error(damaged, options):
    result = scopeline("report", damaged, *options)
    (warning,) = report(damaged)["warnings"]
    assert result.stderr == f"scopeline: warning: {warning}\n"
    assert "conv" in result.stdout
    assert "arning" not in result.stdout


def test_a_report_in_a_file_keeps_its_warnings(damaged, tmp_path):
    assert "warning" in scopeline("report", damaged, "-o", tmp_path / "report.txt").stderr
    assert "\nWarning:" in (tmp_path / "report.txt").read_text()


@pytest.mark.parametrize(
    "arguments",
    [["report"], ["report", "--format", "json"], ["export"], ["export", "--format", "parquet"]],
)
def test_a_closed_pipe_ends_it_quietly(trace, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, *arguments, trace], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_full_disk_is_an_error(trace):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*COMMAND, "report", trace], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert result.stderr == b"scopeline: error: No space left on device\n"


def events_text(count):
    return (json.dumps(event("a", 0, 1)) + ",").encode() * count


def test_ctrl_c_leaves_no_traceback_and_no_file(tmp_path):
    terminal = Terminal("report", "-", "-o", tmp_path / "out.txt", stdin=subprocess.PIPE)
    with terminal.process.stdin as pipe:
        pipe.write(b"[" + events_text(20_000))  # more than a pipe holds, so it has begun to read
        pipe.flush()
        terminal.process.send_signal(signal.SIGINT)
    assert "Traceback" not in terminal.text()
    assert terminal.process.returncode == 130
    assert list(tmp_path.iterdir()) == []


def test_a_long_read_shows_progress_in_a_terminal():
    terminal = Terminal("report", "-", stdin=subprocess.PIPE)
    os.set_blocking(terminal.screen, False)
    with terminal.process.stdin as pipe:
        pipe.write(b"[")
        for _ in range(3000):
            pipe.write(events_text(2000))
            if terminal.read() and b"Reading" in terminal.shown:
                break
            with pytest.raises(subprocess.TimeoutExpired):
                terminal.process.wait(0.02)
        pipe.write(b"{}]")
    os.set_blocking(terminal.screen, True)
    assert re.search("Reading.*MB.*Time line", terminal.text(), re.DOTALL)


@pytest.mark.parametrize("view", ["timeline", "gpu"])
@pytest.mark.parametrize("columns", [72, 120])
def test_a_report_fits_the_terminal(tmp_path, columns, view):
    events = [event("k" * 300, 0, 5, cat="kernel", args={"device": 0, "stream": 7})]
    path = write_trace(tmp_path / "t.json", events, schemaVersion=1)
    text = Terminal("report", path, "--view", view, columns=columns, env={"NO_COLOR": "1"}).text()
    assert ESCAPE not in text
    assert "█" in text
    assert columns - 2 <= max(map(len, text.splitlines())) <= columns


def test_a_long_name_keeps_its_start_and_its_end(tmp_path):
    kernel = "void at::native::(anonymous namespace)::softmax<c10::Half>(" + "int, " * 30 + "long)"
    events = [
        event("step", 0, 9),
        event("attention_" + "卷" * 50 + "_17", 1, 5),
        event(kernel, 0, 5, cat="kernel", pid=0, args={"device": 0, "stream": 7}),
    ]
    path = write_trace(tmp_path / "t.json", events, schemaVersion=1)
    assert re.search("\n…/attention_卷+…卷_17 ", Terminal("report", path).text())
    assert "\nsoftmax<Half> " in Terminal("report", path, "--view", "gpu").text()
    assert kernel in scopeline("report", path, "--view", "gpu", "--format", "csv").stdout


def test_colour_is_for_terminals_only(trace, tmp_path):
    assert ESCAPE in Terminal("report", trace).text()
    assert Terminal("report", trace, "-o", tmp_path / "report.txt").text() == ""
    assert (tmp_path / "report.txt").read_text() == scopeline("report", trace).stdout
    assert ESCAPE not in (tmp_path / "report.txt").read_text()


def test_a_terminal_without_unicode(tmp_path):
    path = write_trace(tmp_path / "t.json", [event("卷积", 0, 5)])
    text = Terminal("report", path, env={"PYTHONIOENCODING": "ascii"}).text()
    assert text.isascii()
    assert "\\u5377\\u79ef" in text


def test_a_report_imports_nothing_that_it_does_not_use(trace):
    run_python(f"""
        import sys
        from scopeline._cli.app import run
        sys.argv = ["scopeline", "report", {str(trace)!r}]
        assert run() == 0
        assert not sys.modules.keys() & {{"numpy", "pandas", "pyarrow", "rich"}}
    """)
