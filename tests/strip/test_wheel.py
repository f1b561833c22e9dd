"""The example of docs/guides/production.md."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.checks import ROOT
from support.native import config


@pytest.mark.slow_build
@pytest.mark.parametrize("with_profiler", ["ON", "OFF"])
def test_one_switch_decides_for_both_languages(with_profiler):
    settings = f"WITH_PROFILER={with_profiler}", f"scopeline_DIR={config('--cmake-dir')[0]}"
    build = "-m", "pip", "wheel", "--quiet", "--no-build-isolation", "--no-index"
    subprocess.run(
        [
            sys.executable,
            *build,
            *(f"-Ccmake.define.{one}" for one in settings),
            ROOT / "examples/production_wheel",
        ],
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        check=True,
    )
    with zipfile.ZipFile(*Path().glob("*.whl")) as wheel:
        wheel.extractall()
    has_scopes = {b"scopeline" in file.read_bytes() for file in Path("engine").iterdir()}
    assert has_scopes == {with_profiler == "ON"}

    if with_profiler == "ON":
        script = (
            "import engine, scopeline\nwith scopeline.perf_guard('a'): print(engine.norm([3, 4]))"
        )
        program = ["-c", script]
    else:
        program = ["-S", "-c", "import engine; print(engine.norm([3, 4]))"]
    result = subprocess.run([sys.executable, *program], capture_output=True, text=True)
    assert result.stdout == "5.0\n"
    assert ("a/norm/sum_of_squares" in result.stderr) == (with_profiler == "ON")
