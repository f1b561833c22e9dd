from scopeline import load
from support.native import OFF, build, run, traces_of_scopeline


def test_details_from_cpp(tmp_path):
    program = build("operators.cpp", tmp_path / "program", "-fsanitize=leak")
    assert run(program, tmp_path / "profile.json").stdout.splitlines() == [
        f"MIXED_pipeline/decode {sizes}"
        for sizes in ("110 144 100 128", "-1 -1 -1 -1", "21 70 7 24")
    ]
    profile = load(tmp_path / "profile.json")
    assert profile["pipeline/decode"].calls == 2
    assert profile.memory_stats()["MIXED_pipeline/decode"]["real_memory_size"] == [110, None, 21]
    assert profile.report("caffe2").splitlines()[:4] == [
        "--------- Starting operator ImageDecoder op#0 ---------",
        "Input 0: Tensor jpegs of type uint8. Dims: (2,-1,):",
        "Argument 0: quality: high",
        "Output 0: Tensor images of type float16. Dims: (2,8,):",
    ]
    assert "operator bare op#1" in profile.report("caffe2")


def test_compiled_out(tmp_path):
    program = build("operators.cpp", tmp_path / "program", OFF, link=False)
    assert run(program, tmp_path / "profile.json").stdout == ""
    assert traces_of_scopeline(program) == []
