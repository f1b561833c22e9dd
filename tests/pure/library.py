"""What a library with scopes in it does. It prints nothing itself."""

import asyncio
import copy
import logging
import pathlib
import pickle
import tempfile

import scopeline
from scopeline import ROOT, Profiler, Schedule, count, here, operator, scope, tag


class Layer:
    def __init__(self):
        self.guard, self.parent = scope("layer"), here()

    @scope
    @classmethod
    def make(cls):
        return cls()

    @operator(name="double")
    async def __call__(self, value):
        with self.guard as nothing, scope("inner", parent=self.parent, device="cuda"):
            count("values", 2.5)
            tag(user=object())
            assert nothing is None
            return 2 * value


layer = pickle.loads(pickle.dumps(copy.deepcopy(Layer.make())))
assert layer.parent is ROOT
with Profiler(auto=True, flops=True, children=True, schedule=Schedule(skip=1)) as profiler:
    assert asyncio.run(layer(4)) == 8
    profiler.step(samples=8)
    profiles = [profiler.reset(), profiler.snapshot()]

for profile in *profiles, pickle.loads(pickle.dumps(profiler.profile)):
    assert (profile["layer"].calls, profile["layer"].counts, profile.wall_ns) == (0, {}, 0)
    assert profile.rows("name", sort="self") == profile.findings() == profile.slowest("layer") == []
    assert (list(profile), profile.memory_stats(), profile.dropped) == ([], {}, {})
    assert "pure-Python" in str(profile) == profile.report("layers")
assert not scopeline.WITH_PROFILER


def report_in_every_way():
    from scopeline import compat, perf_guard

    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        with perf_guard("info") as perf, compat.pref_guard("turbo"):
            perf.profile.save(folder / "profile.json")
        with compat.profiler("CPU", "total", folder / "paddle.json"):
            pass
        Profiler(output=folder / "run", shapes=True, logger=logging.getLogger()).start().stop()
        assert list(folder.iterdir()) == []
