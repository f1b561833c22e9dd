"""Plants a delay on one rank of real jobs, and checks the verdict against a run without it.

Run as a script, it prints each case, or those whose description holds one of its arguments.
"""

import logging
import multiprocessing
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import lightning  # noqa: F401  (the ranks are forked, which saves them the imports)
import torch
import torch.distributed.fsdp
import torch.distributed.pipelining

import scopeline
from harness import Result
from planted.distributed import JOBS, Delay

STEPS = 40
PLACES = {
    "data": "the DataLoader",
    "forward": "the forward pass",
    "backward": "the backward pass",
    "outside": "outside every scope",
}


class Case(NamedTuple):
    job: str
    ranks: int
    delay: Delay

    def __str__(self) -> str:
        return f"{self.job}, {self.ranks} ranks, {self.delay.place} on rank {self.delay.rank}"


CASES = [
    Case(
        job,
        2,
        Delay(place, (0.03, 0.06, 0.1)[(row + at) % 3], (row + at) % 2, spins=at % 2 == row // 2),
    )
    for row, job in enumerate(JOBS)
    for at, place in enumerate(PLACES)
] + [
    Case("DDP", 3, Delay("backward", 0.1, 2)),
    Case("DDP", 4, Delay("outside", 0.15, 1)),
    Case("FSDP2", 3, Delay("data", 0.15, 0)),
    Case("Lightning", 3, Delay("forward", 0.1, 1)),
]


def _rank(case: Case, rank: int, folder: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group(
        "gloo", f"file://{folder}/store", rank=rank, world_size=case.ranks
    )
    with scopeline.Profiler(auto=True, output=f"{folder}/profiles"):
        JOBS[case.job](case.delay, STEPS)
    torch.distributed.barrier()


def record(case: Case) -> scopeline.Profile:
    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        ranks = [fork.Process(target=_rank, args=(case, at, folder)) for at in range(case.ranks)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
        return scopeline.load(f"{folder}/profiles")


def time_in_steps(profile: scopeline.Profile) -> float:
    return median(series.total_ns for series in profile._data.step_series(1))


def accusation(profile: scopeline.Profile) -> scopeline.Finding | None:
    named = (one for one in profile.findings() if one.kind == "straggler" and one.rank is not None)
    return next(named, None)


def measured(cases: list[Case]) -> Iterator[Result]:
    right = wrong = alarms = 0
    errors = []
    for case in cases:
        healthy, planted = record(case._replace(delay=Delay())), record(case)
        found, saved = accusation(planted), time_in_steps(planted) - time_in_steps(healthy)
        alarms += (is_alarm := accusation(healthy) is not None)
        is_named = found is not None and found.rank == case.delay.rank
        is_right = found is not None and is_named and PLACES[case.delay.place] in found.text
        right, wrong = right + is_right, wrong + (found is not None and not is_named)
        error = 100 * (((found and found.cost_ns) or 0) / saved - 1)
        errors += [abs(error)] * is_named
        print(f"{case}: {'right' if is_right else 'WRONG'}, off by {error:+.0f}%", file=sys.stderr)
        if __name__ == "__main__" or is_alarm or not is_right:
            for profile in healthy, planted:
                print(profile.report("findings", width=200), file=sys.stderr)
    of_all = f"of {len(cases)}"
    yield Result(
        "Jobs with the right rank and place", right, "", 0.95 * len(cases), None, of_all, True
    )
    yield Result("Jobs with the wrong rank", wrong, "", 0, detail=of_all)
    detail = f"{sum(error <= 15 for error in errors)} of {len(errors)} within 15%"
    what = "The predicted gain against the run without the delay: the median error"
    yield Result(what, median(errors or [float("nan")]), "%", 15, detail=detail)
    yield Result("Healthy jobs in which a rank is accused", alarms, "", 0, detail=of_all)


def run() -> Iterator[Result]:
    return measured(CASES)


if __name__ == "__main__":
    chosen = [case for case in CASES if any(word in str(case) for word in sys.argv[1:] or [""])]
    print(*(result.as_row() for result in measured(chosen)), sep="\n")
