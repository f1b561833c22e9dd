"""The trace reader under libFuzzer and the sanitizers. `make fuzz` runs it."""

import os
import shutil

import pytest

from support.checks import ROOT
from support.native import PROGRAMS, reader_arguments, run
from support.traces import kernel, launch, mark, named, trace, x

SECONDS = os.environ.get("FUZZ_SECONDS")
SEEDS = [
    trace(
        x("ProfilerStep#1", 0, 9.5), launch(1, 4), kernel("nccl", "2e0", 3, 4), x("a[1 us]", 8, 4)
    ),
    trace(mark("B", "\ud800é", -1), mark("E", None, 3), mark("C", "n", 0, args={"n": 1.5})),
    trace(mark("b", "a", 0, id=1), mark("e", "a", 3, id2={"local": 1}), named("process", "gpu/0")),
    trace(x("a", 1e15, None), distributedInfo={"rank": 1}, baseTimeNanoseconds=5) + b',{"ph":"X"',
    (ROOT / "tests/traces/fixtures/version_1.json").read_bytes(),
]


@pytest.mark.skipif(
    not SECONDS or not shutil.which("clang++"), reason="needs FUZZ_SECONDS and clang"
)
def test_no_input_breaks_the_reader(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for number, seed in enumerate(SEEDS):
        (corpus / str(number)).write_bytes(seed)
    run(
        *("clang++", "-O1", "-gline-tables-only", "-D_GLIBCXX_ASSERTIONS"),
        *("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
        "-DSCOPELINE_PORTABLE_SEARCH",  # the byte search of AArch64, which no other test runs here
        *(PROGRAMS / "fuzz_reader.cpp", *reader_arguments(tmp_path), "-o", tmp_path / "fuzz"),
    )
    options = "-seed=1", "-timeout=10", f"-max_total_time={SECONDS}"
    quick = {"ASAN_OPTIONS": "quarantine_size_mb=8:malloc_context_size=0"}
    assert "Done " in run(tmp_path / "fuzz", *options, corpus, cwd=tmp_path, env=quick).stderr
