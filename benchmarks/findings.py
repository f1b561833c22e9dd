"""Plants problems in real jobs, and checks the first finding and its cost against a healthy twin.

Run as a script, it prints each case, or those whose description holds one of its arguments.
"""

import logging
import multiprocessing
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

import transformers

from harness import Result
from planted import problems
from planted.loops import LOOPS, MODELS, NEW_TOKENS, Items
from planted.problems import Changes, Site
from scopeline import Finding, Profiler
from scopeline._findings.jobs import jobs_of


class Case(NamedTuple):
    plant: Callable[[Site], Changes]
    model: str
    loop: str
    size: float  # against a healthy step, where the problem has one
    kind: str
    named: str = ""

    def __str__(self) -> str:
        return f"{self.plant.__name__}, {self.model}, {self.loop}"


GPT, RESNET = MODELS
CASES = [
    Case(problems.decoding_items, RESNET, "plain", 0.15, "input", "decode"),
    Case(problems.decoding_items, GPT, "Trainer", 1, "input", "decode"),
    Case(problems.fetching_in_a_worker, RESNET, "Lightning", 2, "input", "fetch"),
    Case(problems.fetching_in_a_worker, GPT, "inference", 4, "input", "fetch"),
    Case(problems.logging_each_step, GPT, "plain", 0.13, "function", "log_metrics"),
    Case(problems.logging_each_step, GPT, "generate", 0.5, "function", "log_metrics"),
    Case(problems.uploading_now_and_then, RESNET, "Trainer", 0.6, "function", "upload"),
    Case(problems.reading_weights, RESNET, "Lightning", 0.2, "function", "weight_norms"),
    Case(problems.hooked_layer, GPT, "inference", 0.15, "layer", "h.3"),
    Case(problems.hooked_layer, GPT, "generate", 0.2, "layer", "h.3"),
    Case(problems.hooked_layer, RESNET, "Trainer", 0.15, "layer", "stages.2.layers.1"),
    Case(problems.layer_with_slow_backward, RESNET, "plain", 0.7, "layer", "stages.2.layers.1"),
    Case(problems.collecting, RESNET, "plain", 0, "gc"),
    Case(problems.collecting, GPT, "inference", 0, "gc"),
    Case(problems.stalled_upload, RESNET, "Lightning", 0.2, "stall", "upload"),
    Case(problems.stalled_upload, RESNET, "inference", 1, "stall", "upload"),
    Case(problems.recompiling, RESNET, "inference", 0, "compile", "smoothed"),
    Case(problems.saving, RESNET, "plain", 0, "checkpoint"),
    Case(problems.too_many_threads, RESNET, "plain", 0, "starved", "threads"),
    Case(problems.leaking, RESNET, "plain", 0, "memory_growth", "after optimizer"),
]


class Outcome(NamedTuple):
    findings: list[Finding]
    time: float
    steps: int
    unnamed: float  # the share with neither a scope nor a function
    report: str


def record(case: Case, healthy_step: float | None) -> Outcome:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    model, block, item, batch, steps = MODELS[case.model]()
    steps *= 3 if case.loop == "inference" else 1
    with tempfile.TemporaryDirectory() as folder:
        size = case.size * (healthy_step or 0) / 1e9
        site = Site(model, model.get_submodule(block), batch, steps, size, folder)
        changes = Changes() if healthy_step is None else case.plant(site)
        with Profiler(auto=True, children=True) as profiler:
            LOOPS[case.loop](site, Items(item, batch * steps, changes))
    profile = profiler.profile
    (job,) = jobs_of(profile._data)
    named = (one for one in job.samples if one.stack.own or one.stack.leaf)
    unnamed = job.main.self_time - sum(one.time for one in named if one.scope is job.main)
    report = profile.report("findings", width=120)
    return Outcome(profile.findings(), job.time, job.steps, unnamed / job.time, report)


def twins(case: Case) -> tuple[Outcome, Outcome]:
    """Each in a process of its own. A fork saves the imports."""
    outcomes: list[Outcome] = []
    for _ in range(2):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            step = outcomes[0].time / outcomes[0].steps if outcomes else None
            outcomes.append(pool.submit(record, case, step).result())
    return outcomes[0], outcomes[1]


def is_right(case: Case, planted: Outcome) -> bool:
    step = problems.STALLED_STEP if case.kind == "stall" else None
    return any(
        (first.kind, first.step) == (case.kind, step) and case.named in first.where
        for first in planted.findings[:1]
    )


def cost_error(healthy: Outcome, planted: Outcome) -> float | None:
    saved = planted.time - healthy.time / healthy.steps * planted.steps
    cost = planted.findings[0].cost_ns if planted.findings else None
    return 100 * (cost / saved - 1) if cost and saved > 0 else None


def error_against_plant(case: Case, healthy: Outcome, planted: Outcome) -> float | None:
    """For a problem that spins or sleeps on the main thread for a known time."""
    if not case.size or case.plant is problems.fetching_in_a_worker:
        return None
    calls = NEW_TOKENS if (case.kind, case.loop) == ("layer", "generate") else 1
    known = case.size * calls * healthy.time / healthy.steps * planted.steps
    return 100 * ((planted.findings[0].cost_ns or 0) / known - 1)


def cost_result(what: str, errors: list[float | None]) -> Result:
    known = [abs(error) for error in errors if error is not None] or [float("nan")]
    detail = f"{sum(error <= 20 for error in known)} of {len(known)} within 20%"
    return Result(f"Its cost against {what}: the median error", median(known), "%", 20, 10, detail)


def results_of(outcomes: dict[Case, tuple[Outcome, Outcome]]) -> Iterator[Result]:
    right = [case for case, (_, planted) in outcomes.items() if is_right(case, planted)]
    share, detail = 100 * len(right) / len(outcomes), f"{len(right)} of {len(outcomes)}"
    yield Result("The planted problem is the first finding", share, "%", 95, 100, detail, True)
    yield cost_result("the healthy run", [cost_error(*outcomes[case]) for case in right])
    errors = [error_against_plant(case, *outcomes[case]) for case in right]
    yield cost_result("the time that was planted", errors)
    alarms = sum(bool(healthy.findings) for healthy, _ in outcomes.values())
    detail = f"{alarms} of {len(outcomes)}"
    yield Result("Healthy runs with any finding", 100 * alarms / len(outcomes), "%", 5, 0, detail)
    unnamed = max(one.unnamed for pair in outcomes.values() for one in pair)
    yield Result("Step time with neither a scope nor a function, at most", 100 * unnamed, "%", 2, 1)


def measured(cases: list[Case]) -> dict[Case, tuple[Outcome, Outcome]]:
    outcomes = {}
    for case in cases:
        healthy, planted = outcomes[case] = twins(case)
        verdict = "right" if is_right(case, planted) else "WRONG"
        error = cost_error(healthy, planted) or 0
        print(
            f"{case}: {verdict}, cost off by {error:+.0f}%",
            file=sys.stderr,
        )
        if __name__ == "__main__" or healthy.findings or verdict != "right":
            print(healthy.report, planted.report, sep="", file=sys.stderr)
    return outcomes


def run() -> Iterator[Result]:
    return results_of(measured(CASES))


if __name__ == "__main__":
    chosen = [case for case in CASES if any(word in str(case) for word in sys.argv[1:] or [""])]
    print(*(result.as_row() for result in results_of(measured(chosen))), sep="\n")
