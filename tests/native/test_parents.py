import pytest

from support.native import OFF, build, run, traces_of_scopeline


def calls_of(program):
    return {path: int(calls) for path, calls in map(str.split, run(program).stdout.splitlines())}


def test_c(tmp_path):
    program = build("parents.c", tmp_path / "program")
    assert calls_of(program) == {"request": 1, "request/work": 1, "log": 1}


def test_openmp_and_async(tmp_path):
    expected = {"attention": 1, "ffn": 20, "log": 30}
    for layer, gemms in ("attention", 10), ("ffn", 20):
        each = {"gemm": 1, "gemm/tile": 8, "gemm/copy": 1}
        expected |= {f"{layer}/{path}": calls * gemms for path, calls in each.items()}
    assert calls_of(build("parents.cpp", tmp_path / "program", "-O2", "-fopenmp")) == expected


@pytest.mark.parametrize("source", ["parents.c", "parents.cpp"])
def test_compiled_out(tmp_path, source):
    program = build(source, tmp_path / "program", OFF, "-O0", link=False)
    assert (calls_of(program), traces_of_scopeline(program)) == ({}, [])
