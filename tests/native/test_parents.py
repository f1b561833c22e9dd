import re

import pytest

from scopeline import load
from support.checks import calls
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


class TestGuardInEachRequest:
    @pytest.fixture(scope="class")
    @staticmethod
    def program(tmp_path_factory):
        return build("requests.cpp", tmp_path_factory.mktemp("requests") / "program")

    def printouts(self, program, *arguments):
        parts = re.split(r"^\w+ Time line:", run(program, *arguments).stderr, flags=re.M)[1:]
        return [dict(re.findall(r"^(request\S*) +(\d+)", part, re.M)) for part in parts]

    def test_each_prints_its_own(self, program):
        each = [
            {"request": "1", f"request/tile{client}": str(client), f"request/wait{client}": "1"}
            for client in range(1, 9)
        ]
        assert sorted(self.printouts(program), key=sorted) == sorted(each * 50, key=sorted)

    def test_a_guard_in_main_has_them_all(self, program):
        (printout,) = self.printouts(program, "guard")
        assert printout["request"] == "400"

    def test_the_slowest_has_its_tags_and_its_threads(self, program, tmp_path):
        run(program, tmp_path / "run.json")
        call = load(tmp_path / "run.json").slowest("request")[0]
        assert call.tags == {"id": "3-5"}
        assert calls(call.profile) == {"request": 1, "request/tile3": 3, "request/wait3": 1}


@pytest.mark.parametrize("source", ["parents.c", "parents.cpp", "requests.cpp"])
def test_compiled_out(tmp_path, source):
    program = build(source, tmp_path / "program", OFF, "-O0", link=False)
    assert (calls_of(program), traces_of_scopeline(program)) == ({}, [])
