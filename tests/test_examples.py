import os
import subprocess
import sys

import pytest

from scopeline import load
from support.checks import ROOT, calls, run_python
from support.command import scopeline
from support.native import cmake_build, config, run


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


def test_the_installed_thread_pool_keeps_its_slow_request(tmp_path):
    found = f"-Dscopeline_DIR={config('--cmake-dir')[0]}"
    built = cmake_build(ROOT / "examples/thread_pool", tmp_path / "build", found)
    run("cmake", "--install", built, "--prefix", tmp_path)
    result = scopeline("run", "-o", tmp_path / "profiles", "--", tmp_path / "bin/engine")
    assert result.stdout == "400 requests served\n"
    slowest = load(tmp_path / "profiles").slowest("request")[0]
    assert slowest.tags == {"id": "123", "tokens": "16384"}
    assert calls(slowest.profile) == {"request": 1, "request/layer": 2, "request/layer/tile": 2048}


def test_the_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """
        from fastapi.testclient import TestClient
        try:
            from app import app
        except OSError as error:
            raise SystemExit(print("cannot download the model:", error))
        with TestClient(app) as client:
            for tokens in 1, 1, 1, 20, 1:
                print(client.get("/complete", params={"prompt": "Dear", "tokens": tokens}).json())
            print(client.get("/metrics").text, client.get("/slowest").text)
    """
    printed = run_python(source, env={"PYTHONPATH": str(ROOT / "examples/server")}).stdout
    if printed.startswith("cannot download"):
        pytest.skip(printed)
    assert 'scopeline_scope_seconds_count{path="request/generate"} 5.0' in printed
    assert "Most of the difference is in generate." in " ".join(printed.split())
    assert load("profiles")["request/generate"].counts == {"tokens": 24}
