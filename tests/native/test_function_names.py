"""The names that SCOPELINE_FUNCTION() gives."""

import shutil

import pytest

from support.native import build, exported_symbols, run

NAMES = [
    *("main::lambda@103", "main::lambda@104", "main::lambda<float>@105"),
    "lambda@function_names.cpp:100",
    *("attention", "with_parameters", "hidden", "cpu::gemm"),
    *("Attention::Attention", "Attention::forward", "Attention::operator()"),
    *("Attention::operator<", "Attention::operator bool", "Attention::~Attention", "Ffn::forward"),
    *("Tile<float, 8>::load", "Tile<float, 16>::store<float>"),
    *("scale<int>", "scale<vector<char*>>", "fuse<int, string>", "choose"),
]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_function_has_a_short_name_of_its_own(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", shutil.which(compiler) or pytest.skip(f"needs {compiler}"))
    program = build("function_names.cpp", tmp_path / "program", "-rdynamic")
    *names, long, other_long = run(program).stdout.splitlines()
    assert names == NAMES
    assert long != other_long
    assert long.startswith("fuse<a_name_that")
    assert len(long) == len(other_long) < 110
    # Exported, a name would keep its library from being unloaded.
    assert [symbol for symbol in exported_symbols(program) if "FunctionScope" in symbol] == []
