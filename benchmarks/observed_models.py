"""What observing a PyTorch model costs, beside hooks and torch.profiler."""

import copy
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
import transformers

from harness import Result, Sampler, medians, resident_megabytes, skipped, statement_timer
from scopeline import Profiler
from scopeline.torch import observe

Setting = Callable[[], AbstractContextManager[Any]]


class Empty(torch.nn.Module):
    def forward(self, x: object) -> object:
        return x


@contextmanager
def observed(model: torch.nn.Module, shapes: bool = False, **options: Any) -> Iterator[None]:
    with observe(model, **options), Profiler(shapes=shapes):
        yield


@contextmanager
def hooked(model: torch.nn.Module) -> Iterator[None]:
    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda module, inputs: None))
            hooks.enter_context(module.register_forward_hook(lambda module, inputs, output: None))
        yield


def within(setting: Setting, sampler: Sampler) -> Sampler:
    """The first sample in a setting names the modules and makes their rows, so it is dropped."""

    def sample() -> float:
        with setting():
            sampler()
            return sampler()

    return sample


def milliseconds(action: Callable[[], object], count: int) -> Sampler:
    def sample() -> float:
        start = time.perf_counter()
        for _ in range(count):
            action()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / count

    return sample


def compared(settings: dict[str, Setting], sampler: Sampler, rounds: int) -> dict[str, float]:
    everything: dict[str, Setting] = {"plain": nullcontext, **settings}
    return medians({name: within(one, sampler) for name, one in everything.items()}, rounds)


def module_call() -> Iterator[Result]:
    module = Empty()
    timer = statement_timer(["module(x)"], {"module": module, "x": torch.ones(2, 2)}, 1024)
    settings: dict[str, Setting] = {
        "ours": partial(observed, module),
        "hooks": partial(hooked, module),
        "shapes": partial(observed, module, shapes=True),
    }
    ns = compared(settings, timer, 61)
    ours, hooks, shapes = (ns[name] - ns["plain"] for name in settings)
    what = "Added to a module call, against two empty forward hooks"
    yield Result(what, ours / hooks, "x", 0.7, 0.3, f"{ours:,.0f} ns, {hooks:,.0f} ns")
    yield Result("Added to a module call by `shapes=True`", shapes / 1000, " µs", 12)


def slowdown(
    what: str, ms: dict[str, float], name: str, limit: float | None, aim: float | None
) -> Result:
    detail = f"{ms[name]:.3g} ms, {ms['plain']:.3g} ms"
    if "torch" in ms:
        detail += f"; torch.profiler {ms['torch'] / ms['plain']:.2f}x"
    return Result(what, ms[name] / ms["plain"], "x", limit, aim, detail, digits=4)


def generation() -> Iterator[Result]:
    try:
        model: Any = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    except OSError as error:
        return skipped("distilgpt2", error)
    options = {"max_new_tokens": 2, "min_new_tokens": 2, "do_sample": False, "pad_token_id": 0}
    generate = partial(model.generate, torch.arange(1, 9)[None], **options)
    settings: dict[str, Setting] = {
        "ours": partial(observed, model),
        "torch": torch.profiler.profile,
    }
    ms = compared(settings, milliseconds(generate, 1), 101)
    yield slowdown("distilgpt2 `generate()`, every module observed", ms, "ours", 1.01, None)


def small_training(
    device: str = "cpu", width: int = 32, batch: int = 4, length: int = 16
) -> tuple[torch.nn.Module, Callable[[], None]]:
    layer = torch.nn.TransformerEncoderLayer(
        width, max(2, width // 64), 2 * width, dropout=0, batch_first=True, device=device
    )
    model = torch.nn.Sequential(*(copy.deepcopy(layer) for _ in range(2)))
    optimiser = torch.optim.SGD(model.parameters(), 1e-4)
    x = torch.randn(batch, length, width, device=device)

    def step() -> None:
        optimiser.zero_grad()
        model(x).square().mean().backward()
        optimiser.step()

    return model, step


def training() -> Iterator[Result]:
    model, step = small_training()
    settings: dict[str, Setting] = {
        "forward": partial(observed, model, backward=False),
        "both": partial(observed, model),
    }
    ms = compared(settings, milliseconds(step, 2), 2001)
    yield slowdown("A recording's steps 3 and 4, forward only", ms, "forward", 1.03, 1.01)
    yield slowdown("The same, with backward attribution", ms, "both", 1.06, 1.03)
    # By itself: whatever is timed straight after torch.profiler reads 3% to 5% slower.
    ms = compared({"theirs": torch.profiler.profile}, milliseconds(step, 2), 201)
    yield slowdown("The same, under torch.profiler", ms, "theirs", None, None)
    ms = compared(settings, milliseconds(step, 30), 601)
    yield slowdown("Its steps 31 to 60, forward only", ms, "forward", 1.03, 1.01)
    yield slowdown("The same, with backward attribution", ms, "both", 1.06, 1.03)


@contextmanager
def busy_thread() -> Iterator[None]:
    def keep_busy() -> None:
        while not done.is_set():
            pass

    done = threading.Event()
    thread = threading.Thread(target=keep_busy)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def contention() -> Iterator[Result]:
    model, _ = small_training()

    def backward() -> float:
        loss = model(torch.ones(4, 16, 32)).sum()
        with busy_thread():
            return milliseconds(loss.backward, 1)()

    ms = compared({"ours": partial(observed, model)}, backward, 21)
    yield slowdown("Its `backward()`, beside a busy Python thread", ms, "ours", None, None)


def attribution() -> Iterator[Result]:
    config = transformers.GPT2Config(n_layer=4, n_embd=256, n_head=4, vocab_size=2000)
    model, tokens = transformers.GPT2LMHeadModel(config), torch.randint(2000, (4, 64))
    spent = 0
    with observe(model), Profiler() as profiler:
        for _ in range(10):
            logits = model(tokens).logits
            loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
            start = time.perf_counter_ns()
            loss.backward()
            spent += time.perf_counter_ns() - start
    share = 100 * profiler.profile["(backward)/GPT2LMHeadModel"].total_ns / spent
    what = "Time of `backward()` given to modules, 4-layer GPT-2"
    yield Result(what, share, "%", 90, 97, "the rest is mostly the loss", higher_is_better=True)


def growth() -> Iterator[Result]:
    model, step = small_training()
    milliseconds(step, 200)()
    with observed(model):
        step()
        before = resident_megabytes()
        milliseconds(step, 10_000)()
        yield Result(
            "Memory growth over 10,000 training steps", resident_megabytes() - before, " MB", 5
        )


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    for measure in growth, module_call, generation, training, contention, attribution:
        yield from measure()
