"""Runs a small job once for each private name that scopeline reads from a module of PyTorch's.

In each run scopeline, and only scopeline, finds that name missing. It prints what still worked.
"""

import contextlib
import io
import json
import multiprocessing
import sys
import traceback
import types

import torch
import torch._dynamo
import torch._functorch._aot_autograd.runtime_wrappers
import torch.utils.checkpoint
import torch.utils.flop_counter

hidden, seen = set(), set()


class Watched(types.ModuleType):
    def __getattribute__(self, name):
        if "scopeline." in f"{sys._getframe(1).f_globals.get('__name__')}." and name[:2] != "__":
            dotted = f"{super().__getattribute__('__name__')}.{name}"
            if dotted in hidden:
                raise AttributeError(dotted)
            value = super().__getattribute__(name)
            if "._" in dotted and not isinstance(value, types.ModuleType):
                seen.add(dotted)
            return value
        return super().__getattribute__(name)


def features_that_work():
    import scopeline
    from scopeline.torch import observe

    @torch.compile(backend="eager")
    def doubled(x):
        with scopeline.scope("traced"):
            return 2 * x

    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    profiler = scopeline.Profiler(auto=True, flops=True, memory=True, shapes=True)
    with profiler, observe(model, ops=True), scopeline.scope("own"):
        for batch in torch.utils.data.DataLoader(torch.ones(4, 2), 2):
            model(batch).sum().backward()
            optimizer.step()
        assert model[0].bias.grad.tolist() == [4, 4]
        assert doubled(torch.ones(1)) == 2
    rows = profiler.profile.rows()
    names = {row.name for row in rows}
    features = {
        "scopes": "own" in names,
        "models": "0" in names,
        "backward": "(backward)" in names,
        "operators": "aten::addmm" in names,
        "flops": any(row.flops for row in rows),
        "tensors": any(row.peak_bytes for row in rows),
        "data": "(data)" in names,
        "graphs": "(compiled doubled)" in names,
        "compiling": "(compile doubled)" in names,
    }
    return sorted(name for name, works in features.items() if works)


def without(name):
    hidden.add(name)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            outcome = {"features": features_that_work()}
        except Exception:
            outcome = {"error": traceback.format_exc()}
    return outcome | {"warnings": said.getvalue().splitlines(), "seen": sorted(seen)}


if __name__ == "__main__":
    torch.compile(torch.relu, backend="eager")(torch.ones(1))  # so that each fork starts warm
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "torch" and type(module) is types.ModuleType:
            module.__class__ = Watched
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        whole = pool.apply(without, [""])
        outcomes = {name: pool.apply(without, [name]) for name in sys.argv[1:] or whole["seen"]}
    json.dump({"": whole, **outcomes}, sys.stdout)
