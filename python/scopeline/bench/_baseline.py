"""Holds one test's measurement against the saved runs of that test."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from scopeline.bench._comparison import Comparison
from scopeline.bench._diff import compare_runs
from scopeline.bench._diff.changes import Selection
from scopeline.bench._diff.gate import gated
from scopeline.bench._diff.runs import members_of, read_runs
from scopeline.bench._measurement import Value
from scopeline.bench._results import Sweep

TEST = "test"  # the parameter that names a cell

_ATTEMPTS = 3
_MOST_WAITING = 0.1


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
        """The last measurement, and how it compares. A slow spell passes, so it tries again."""
        doubts = []
        for _ in range(_ATTEMPTS):
            started, waited = perf_counter(), _seconds_without_a_core()
            run = measure()
            waiting = (_seconds_without_a_core() - waited) / (perf_counter() - started)
            comparison = compare_runs(self._runs[test], [run], Selection(lone_run=True))
            if limit is None:
                return run, comparison
            comparison = gated(comparison, limit, scopes=False)
            gate = comparison._gate
            assert gate
            if gate.outcome == "passed":
                return run, comparison
            if gate.outcome == "failed" and waiting > _MOST_WAITING:
                reason = f"{gate.reason}, but the test waited for a core {waiting:.0%} of the time"
                gate = replace(gate, outcome="cannot tell", reason=reason)
            if gate.outcome == "cannot tell":
                doubts.append(replace(comparison, _gate=gate))
        return run, doubts[-1] if doubts else comparison


def _seconds_without_a_core() -> float:
    try:
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    except OSError:
        return 0
