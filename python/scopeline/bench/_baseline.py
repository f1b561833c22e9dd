"""Holds one test's measurement against the saved runs of that test."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

from scopeline.bench._comparison import Change, Comparison, Gate, percent_change
from scopeline.bench._diff import compare_runs
from scopeline.bench._diff.changes import Selection
from scopeline.bench._diff.gate import gated
from scopeline.bench._diff.runs import members_of, read_runs
from scopeline.bench._diff.sweeps import place_of
from scopeline.bench._measurement import Value
from scopeline.bench._results import Sweep

TEST = "test"  # the parameter that names a cell

_ATTEMPTS = {"failed": 3, "cannot tell": 6}
_MOST_WAITING = 0.1
_LOOP_NOISE = 1.1


class Baseline:
    def __init__(self, name: str) -> None:
        self.warnings: list[str] = []
        self._runs: dict[Value, list[Sweep]] = {}
        for run in read_runs(members_of(name), self.warnings.append):
            if not isinstance(run, Sweep):
                raise ValueError(f"{name} holds profiles, and no saved benchmarks")
            for cell in run:
                self._runs.setdefault(cell.parameters.get(TEST), []).append(
                    replace(run, _cells=(cell,))
                )

    def __contains__(self, test: str) -> bool:
        return test in self._runs

    def judge(
        self, test: str, measure: Callable[[], Sweep], limit: float | None
    ) -> tuple[Sweep, Comparison]:
        """The least disturbed measurement, and how it compares. It waits out a slow spell."""
        attempts: list[tuple[Sweep, Comparison]] = []
        while True:
            run, comparison = attempt = self._attempt(test, measure, limit)
            if not comparison._gate or comparison._gate.outcome == "passed":
                return attempt
            attempts.append(attempt)
            run, comparison = min(attempts, key=lambda one: one[0][0].median_ns)
            assert comparison._gate
            if len(attempts) >= _ATTEMPTS[comparison._gate.outcome]:
                return run, comparison

    def _attempt(
        self, test: str, measure: Callable[[], Sweep], limit: float | None
    ) -> tuple[Sweep, Comparison]:
        started, waited = perf_counter(), _seconds_without_a_core()
        run = measure()
        waiting = (_seconds_without_a_core() - waited) / (perf_counter() - started)
        saved = _most_alike(self._runs[test], run)
        comparison = compare_runs(saved, [run], Selection(lone_run=True))
        if limit is None:
            return run, comparison
        comparison = gated(comparison, limit, scopes=False)
        gate = comparison._gate
        assert gate
        if gate.outcome == "failed" and waiting > _MOST_WAITING:
            doubt = f"the test waited for a core {waiting:.0%} of the time"
        else:
            doubt = _other_speed(saved, run, comparison.whole, gate)
        if doubt:
            gate = Gate(limit, "cannot tell", f"{gate.reason}, but {doubt}")
        return run, replace(comparison, _gate=gate)


def _most_alike(saved: list[Sweep], run: Sweep) -> list[Sweep]:
    """A test's marker may have changed between the saved runs. Else those like the latest count."""
    places = [place_of(one, one[0]) for one in saved]
    wanted = place if (place := place_of(run, run[0])) in places else places[-1]
    return [one for one, place in zip(saved, places, strict=True) if place == wanted]


def _other_speed(saved: list[Sweep], run: Sweep, whole: Change, gate: Gate) -> str:
    """If the machine's speed may be what decided the gate.

    A neighbour on the same physical core slows a test without making it wait.
    """
    loops, own = [one[0].loop_ns for one in saved if one[0].loop_ns], run[0].loop_ns
    if not loops or not own or not whole.ratio or whole._is_scaled:
        return ""
    slowness = own / (median(loops) if gate.outcome == "failed" else min(loops))
    stays_over = whole.ratio / slowness > (1 + gate.limit) * _LOOP_NOISE
    if gate.outcome == "failed" and slowness > _LOOP_NOISE and not stays_over:
        return f"a fixed loop shows that the machine itself is slower: {percent_change(slowness)}"
    if gate.outcome == "passed" and stays_over:
        return f"a fixed loop shows that the machine itself is faster: {percent_change(slowness)}"
    return ""


def _seconds_without_a_core() -> float:
    try:
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    except OSError:
        return 0
