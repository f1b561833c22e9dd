"""What a CUDA scope costs on a real GPU. It needs PyTorch with CUDA."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from harness import ROUNDS, Result, Sampler, medians, skipped, spin, statement_timer
from native_scopes import measure
from scopeline import Profiler, scope

TORCH_PAIR = "a = Event(enable_timing=True); b = Event(enable_timing=True); a.record(); b.record()"


def host_costs(torch: Any) -> dict[str, float]:
    def drained(statement: str) -> Sampler:
        timer = statement_timer([statement], {"scope": scope, "Event": torch.cuda.Event}, 384)

        def sample() -> float:
            torch.cuda.synchronize()
            spin(0.005)
            return timer()

        return sample

    with Profiler(device="cuda"):
        return medians({"scope": drained('with scope("a"): pass'), "torch": drained(TORCH_PAIR)})


def step_times(torch: Any) -> dict[str, float]:
    options = {"batch_first": True, "device": "cuda", "dtype": torch.bfloat16}
    layers = [torch.nn.TransformerEncoderLayer(1024, 16, 4096, **options).eval() for _ in range(12)]
    x = torch.randn(32, 512, 1024, device="cuda", dtype=torch.bfloat16)

    def steps() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        with torch.no_grad():
            for layer in layers * 3:
                with scope("layer"):
                    layer(x)
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start)

    def recorded() -> float:
        with Profiler(device="cuda"):
            return steps()

    return medians({"plain": steps, "recorded": recorded}, rounds=41)


def observed_training() -> Iterator[Result]:
    from observed_models import compared, milliseconds, small_training
    from scopeline.torch import observe

    @contextmanager
    def recording(model: Any) -> Iterator[None]:
        with observe(model), Profiler(device="cuda"):
            yield

    for what, sizes in ("launch-bound", (32, 4, 16)), ("GPU-bound", (1024, 16, 512)):
        model, step = small_training("cuda", *sizes)
        ms = compared({"ours": partial(recording, model)}, milliseconds(step, 2), 21)
        detail = f"{ms['ours']:.3g} ms, {ms['plain']:.3g} ms"
        yield Result(
            f"A {what} training step, every module observed",
            ms["ours"] / ms["plain"],
            "x",
            detail=detail,
        )


def training_with_kernels() -> Result:
    """Last, since CUPTI may leave a cost behind."""
    from observed_models import milliseconds, small_training, within

    sampler = milliseconds(small_training("cuda", 1024, 16, 512)[1], 5)
    plain = medians({"plain": sampler}, 11)["plain"]
    ours = medians({"ours": within(partial(Profiler, kernels=True), sampler)}, 11)["ours"]
    detail = f"{ours:.3g} ms, {plain:.3g} ms"
    return Result(
        "A training step with `kernels=True`", ours / plain, "x", 1.02, None, detail, digits=4
    )


def run() -> Iterator[Result]:
    try:
        torch = import_module("torch")
        torch.zeros(1, device="cuda")
    except (ImportError, AssertionError, RuntimeError) as error:
        skipped("the GPU", error)
        return
    device = torch.cuda.get_device_name()

    ns = measure("gpu_scopes.cpp", ["-ldl"], [], ROUNDS)
    detail = f"{ns['scope']:,.0f} ns, {ns['records']:,.0f} ns; {device}"
    yield Result(
        "A C++ scope against two bare records", ns["scope"] / ns["records"], "x", 1.2, 1.05, detail
    )

    ns = host_costs(torch)
    detail = f"{ns['scope']:,.0f} ns, {ns['torch']:,.0f} ns"
    yield Result(
        "A Python scope against a `torch.cuda.Event` pair",
        ns["scope"] / ns["torch"],
        "x",
        0.5,
        None,
        detail,
    )

    yield from observed_training()

    ms = step_times(torch)
    detail = f"{ms['recorded']:.1f} ms, {ms['plain']:.1f} ms"
    slowdown = 100 * (ms["recorded"] / ms["plain"] - 1)
    yield Result(
        "Slowdown of a transformer with a scope on each layer", slowdown, "%", 1, None, detail
    )
    yield training_with_kernels()
