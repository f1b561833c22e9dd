"""The benchmarks of one test run: timed, judged, saved and summed up."""

import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Generator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pytest

from scopeline._build import IS_PURE
from scopeline._cli.messages import describe
from scopeline._cli.options import percentage
from scopeline._native import Style, lay_out, printable
from scopeline._pure import WHY_NOTHING
from scopeline._report.formatting import duration
from scopeline._report.printing import LOG_WIDTH
from scopeline.bench import Comparison, Sweep, measure
from scopeline.bench._baseline import TEST, Baseline
from scopeline.bench._comparison import comparison_text, percent_change
from scopeline.bench._machine import describe_machine
from scopeline.bench._results import sweep_as
from scopeline.bench._results_file import sweeps_in
from scopeline.bench._timer import Timer

_Result = TypeVar("_Result")

CANNOT_TELL = 13  # pytest gives 3 another meaning

# Plain data on a test's report, which is all that comes back from an xdist worker.
_Outcome = dict[str, str]


class Bench:
    def __init__(self, session: "Session", item: pytest.Item) -> None:
        self._session, self._item = session, item

    def __call__(self, function: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> _Result:
        __tracebackhide__ = True
        options: dict[str, Any] = {}
        for marker in self._item.iter_markers("scopeline_bench"):  # the closest first
            options = {**marker.kwargs, **options}
        call = partial(function, *args, **kwargs) if args or kwargs else function
        result: Any = Timer(call, options.get("setup")).next_call()()
        self._session.time(self._item.nodeid, call, options)
        return result  # type: ignore[no-any-return]


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._options, self._is_worker = config.option, hasattr(config, "workerinput")
        self._started = datetime.now(UTC)
        self._pending: dict[str, _Outcome] = {}
        self._outcomes: dict[str, _Outcome] = {}
        self._doubts = 0
        self._saved_as: Path | None = None
        limit, baseline = self._options.scopeline_fail_over, self._options.scopeline_compare
        folder, start = self._options.scopeline_save, config.invocation_params.dir
        if limit and not baseline:
            raise pytest.UsageError("--scopeline-fail-over needs --scopeline-compare DIR")
        if self._options.scopeline_disable and (baseline or folder):
            raise pytest.UsageError("--scopeline-disable leaves nothing to save or compare")
        if IS_PURE and (baseline or folder):
            raise pytest.UsageError(f"there is nothing to save or compare, because {WHY_NOTHING}")
        try:
            self._limit = percentage(limit) if limit else None
            self._baseline = Baseline(str(start / baseline)) if baseline else None
            self._folder = start / folder if folder else None
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
        except (ArgumentTypeError, OSError, ValueError) as error:
            raise pytest.UsageError(f"scopeline: {describe(error)}") from None

    def bench_for(self, item: pytest.Item) -> Bench:
        return Bench(self, item)

    def time(self, test: str, call: Callable[..., object], options: dict[str, Any]) -> None:
        __tracebackhide__ = True
        if test in self._pending:
            raise RuntimeError("scopeline_bench times one call in a test: parametrize the test")
        outcome = self._pending[test] = {}
        if self._options.scopeline_disable or IS_PURE:
            return
        if self._options.scopeline_seconds is not None:
            options = {**options, "seconds": self._options.scopeline_seconds}

        def take() -> Sweep:
            cell = replace(measure(call, **options), parameters={TEST: test})
            machine = describe_machine(options.get("device", "cpu"))
            return Sweep("pytest", (cell,), machine, self._started.isoformat())

        comparison = None
        if self._baseline and test in self._baseline:
            run, comparison = self._baseline.judge(test, take, self._limit)
        else:
            run = take()
        outcome["line"] = "".join(sweep_as("jsonl", run, Style(LOG_WIDTH)))
        outcome["median"] = duration(run[0].median_ns)
        if self._baseline:
            outcome |= _figures(comparison, run[0].median_ns)
        if comparison and (gate := comparison._gate) and gate.outcome != "passed":
            outcome["verdict"] = gate.outcome
            table = comparison_text(replace(comparison, _gate=None), Style(LOG_WIDTH))
            doubt = "cannot tell: " * (gate.outcome == "cannot tell")
            pytest.fail(f"{doubt}{printable(gate.reason)}\n\n{table}", pytrace=False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when != "setup" or not report.passed:
            report.scopeline = self._pending.pop(item.nodeid, None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if outcome := getattr(report, "scopeline", None):
            self._doubts += report.failed and outcome.get("verdict") == "cannot tell"
            # A test that fails may have done other work than it should.
            self._outcomes[report.nodeid] = outcome | ({} if report.passed else {"line": ""})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_worker:
            return
        if (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and session.testsfailed == self._doubts
        ):
            session.exitstatus = CANNOT_TELL
        lines = "".join(outcome["line"] for outcome in self._outcomes.values())
        if self._folder and lines:
            runs = sweeps_in(lines)  # one from each worker
            cells = tuple(cell for run in runs for cell in run)
            self._saved_as = self._folder / f"{self._started:%Y%m%dT%H%M%S.%f}-{os.getpid()}.jsonl"
            replace(runs[0], _cells=cells).save(self._saved_as)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if IS_PURE:
            terminalreporter.line(f"scopeline: nothing was timed, because {WHY_NOTHING}")
        if not self._outcomes:
            return
        columns = ["median", *(["baseline", "change", "verdict"] if self._baseline else [])]
        rows = [
            (printable(test), [outcome.get(key, "") for key in columns], 0.0)
            for test, outcome in self._outcomes.items()
        ]
        terminalreporter.section("scopeline")
        terminalreporter.write(lay_out(["test", *columns], rows, Style(LOG_WIDTH)))
        for warning in self._baseline.warnings if self._baseline else ():
            terminalreporter.line(f"warning: {printable(warning)}")
        if self._saved_as:
            terminalreporter.line(f"Saved as {self._saved_as}")


def _figures(comparison: Comparison | None, median_ns: float) -> _Outcome:
    if comparison is None:
        return {"verdict": "no baseline"}
    whole = comparison.whole
    change = percent_change(whole.ratio or 0)
    if whole.after_ns != median_ns:
        change += " at one speed" if whole._is_scaled else " in means"
    return {"baseline": duration(whole.before_ns), "change": change, "verdict": whole.verdict}
