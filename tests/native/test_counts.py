import pytest

from support.native import OFF, build, run, traces_of_scopeline


def test_c(tmp_path):
    totals, report = run(build("counts.c", tmp_path / "program")).stdout.split("\n", 1)
    assert totals == "12 -1"
    assert "bytes" in report


def test_no_count_falls_between_resets(tmp_path):
    program = build("counts.cpp", tmp_path / "program", "-O2")
    for _ in range(20):
        assert run(program).stdout == "tokens=240000 bad=-1 invalid=3 evaluated=1\n"


@pytest.mark.parametrize(
    ("source", "output"),
    [("counts.c", "-1 -1\n"), ("counts.cpp", "tokens=0 bad=-1 invalid=0 evaluated=0\n")],
)
def test_compiled_out(tmp_path, source, output):
    program = build(source, tmp_path / "program", OFF, "-O0", link=False)
    assert (run(program).stdout, traces_of_scopeline(program)) == (output, [])
