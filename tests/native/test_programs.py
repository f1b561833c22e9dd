"""C and C++ programs with no Python in them."""

import os
import subprocess

import pytest

from support.native import OFF, build, printed_calls, run, traces_of_scopeline

C_OUTPUT_WHEN_OFF = "snapshot: unmatched=0\nfinal: unmatched=0\nnull: unmatched=0\n"
CPP_OUTPUT_WHEN_OFF = "rows=0 guard=0 names=0\n"


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    return build("c_api.c", tmp_path_factory.mktemp("c") / "program")


@pytest.fixture(scope="module")
def cpp_program(tmp_path_factory):
    return build("cpp_api.cpp", tmp_path_factory.mktemp("cpp") / "program", "-O2")


def test_c_interface(c_program):
    result = run(c_program)
    assert result.stdout.splitlines() == [
        "snapshot: outer=0+1 outer/kernel=100+0 outer/kernel/even=50+0 unmatched=0",
        "final: outer=1+0 outer/kernel=100+0 outer/kernel/even=50+0 unmatched=1",
        "null: unmatched=0",
    ]
    assert result.stderr.startswith("info Time line:")
    assert r"info/bad \xff\n/kernel/even" in result.stderr


def test_cpp_interface_from_static_initialisers_to_thread_local_destructors(cpp_program):
    result = run(cpp_program)
    assert result.stdout == "rows=8 guard=2 names=4\n"
    assert printed_calls(result.stderr) == {
        "info": 1,
        "info/static": 1,
        "info/cleanup": 1,
        "info/fail": 1,
        **{f"info/layer{layer}{inner}": 2 for layer in (0, 1) for inner in ("", "/guard")},
        "worker": 1,
        "cleanup": 1,
    }


def test_switched_off_by_the_environment(c_program, cpp_program):
    for program, output in (c_program, C_OUTPUT_WHEN_OFF), (cpp_program, CPP_OUTPUT_WHEN_OFF):
        result = run(program, env={"SCOPELINE": "0"})
        assert (result.stdout, result.stderr) == (output, "")


def test_printing_to_a_closed_pipe_does_not_kill_the_program(cpp_program):
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run(cpp_program, stdout=subprocess.DEVNULL, stderr=writing).returncode == 0
    os.close(writing)


@pytest.mark.parametrize(
    ("source", "output"), [("c_api.c", C_OUTPUT_WHEN_OFF), ("cpp_api.cpp", CPP_OUTPUT_WHEN_OFF)]
)
def test_compiled_out_nothing_of_ours_is_left_even_unoptimised(tmp_path, source, output):
    program = build(source, tmp_path / "program", OFF, "-O0", link=False)
    result = run(program)
    assert (result.stdout, result.stderr) == (output, "")
    assert traces_of_scopeline(program) == []


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_compiled_out_the_machine_code_is_that_of_source_with_no_scopes(tmp_path, level):
    def machine_code(*flags):
        build("kernel.cpp", tmp_path / "kernel.o", "-c", level, *flags, link=False)
        return run("objdump", "--disassemble", "--reloc", tmp_path / "kernel.o").stdout

    assert machine_code("-DWITH_SCOPES", OFF) == machine_code() != machine_code("-DWITH_SCOPES")
