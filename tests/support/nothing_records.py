"""A user's program that must run alike when profiling is switched off and compiled out."""

import contextlib
import pathlib
import tempfile

import scopeline
from scopeline import Profiler, compat, perf_guard, scope


def function():
    yield


assert scope(function) is function
assert perf_guard("a")(function) is scopeline.operator(function) is function

with perf_guard("info", device="cuda") as perf, scope("inner"), contextlib.ExitStack() as stack:
    stack.enter_context(perf_guard("stacked"))
with Profiler(shapes=True, memory=True) as profiler, scope("inner"):
    scopeline.count("tokens", 3)
    profiler.reset()
    profiler.snapshot()
with compat.profiler("CPU"), compat.pref_guard("turbo"):
    pass

for profile in perf.profile, profiler.profile:
    row = profile["any/path"]
    assert (row.calls, row.total_ns, row.self_ns, row.mean_ns, row.p99_ns, row.percent) == (0,) * 6
    assert profile.rows() == []
    assert profile.memory_stats() == {}
    assert len(profile.events()) == profile.wall_ns == 0
    assert profile.warnings[0] in profile.report(width=200)

for bad_call in lambda: scope(""), lambda: perf_guard("a", device="tpu"), lambda: scope("a")(3):
    with contextlib.suppress(TypeError, ValueError):
        bad_call()
        raise AssertionError("arguments must still be checked")

with tempfile.TemporaryDirectory() as folder:
    file = pathlib.Path(folder, "file.json")
    profile.save(file)
    assert scopeline.load(file)["any/path"].calls == 0
    file.write_text('[{"ph": "X", "name": "read anyway", "ts": 0, "dur": 2}]')
    assert scopeline.load(file)["read anyway"].total_ns == 2000

print(scopeline.WITH_PROFILER, *profile.warnings)
