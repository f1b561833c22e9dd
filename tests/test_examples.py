import os
import subprocess
import sys

from support.checks import ROOT


def test_the_demo_prints_the_decoders_time_line():
    demo = ROOT / "examples/numpy_decoder/generate.py"
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # its threads spin when cores are shared
    result = subprocess.run(
        [sys.executable, demo], env=env, capture_output=True, text=True, check=True
    )
    assert "match the reference" in result.stdout
    lines = result.stderr.splitlines()
    assert lines[0].startswith("info Time line:")
    assert max(map(len, lines)) <= 80
    counts = dict(line.split()[:2] for line in lines if line.startswith("info/"))
    for block in "self_attn/cache", "cross_attn/softmax", "ffn/gemm0":
        assert counts[f"info/layer/{block}"] == "128"
