"""What programs built against a release rely on. These lists may only grow."""

import re

from support.native import build, exported_symbols, library, run

FROZEN = """
    begin begin_guard end start reset snapshot stop profile_free row_at find_row wall_ns dropped
    report save detail_begin detail_begin_hashed detail_recording begin_cuda begin_cuda_guard
    operator_begin operator_begin_cuda operator_is_described operator_input operator_output
    operator_argument operator_batch operator_sample operator_end memory_stats memory_stats_free
    step snapshot_and_reset detail_may_record count count_of detail_count here begin_under
    detail_begin_under tag detail_tag
"""
FOR_THE_BINDING = "private_api private_thread"
FOR_TESTS = "test_set_clock test_advance_clock test_trusts_counter test_set_gpu_wait"


def test_exported_symbols():
    names = f"{FROZEN} {FOR_THE_BINDING} {FOR_TESTS}".split()
    assert exported_symbols(library()) == sorted(f"scopeline_{name}" for name in names)


def test_struct_layouts(tmp_path):
    assert run(build("layout.c", tmp_path / "layout")).stdout.split() == [
        *map(str, range(0, 19 * 8, 8)),
        *("0", "8", "16", "20", "24", "28", "32", "40", "48", "56", "64"),
        *map(str, range(0, 7 * 8, 8)),
    ]


def test_the_library_is_small_in_tls_and_in_what_it_needs():
    headers = run("readelf", "--program-headers", "--dynamic", "--wide", library()).stdout
    (tls,) = (line.split() for line in headers.splitlines() if line.split()[:1] == ["TLS"])
    assert int(tls[5], 16) == 8
    assert "NODELETE" in headers
    assert "soname: [libscopeline-1.so]" in headers
    needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z+_]+)", headers))
    assert needed <= {"stdc++", "m", "gcc_s", "c", "pthread", "dl", "ld"}
    assert not library().is_symlink()
