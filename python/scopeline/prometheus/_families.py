"""Turns totals into metric families, with a bounded number of series."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from scopeline._model.spread import Spread
from scopeline._optional import needing
from scopeline.prometheus._totals import Totals

with needing("prometheus_client", "scopeline.prometheus"):
    from prometheus_client.core import (
        CounterMetricFamily,
        GaugeMetricFamily,
        HistogramMetricFamily,
        Metric,
    )
    from prometheus_client.registry import Collector
    from prometheus_client.utils import floatToGoString

BUCKETS = (
    *(float(f"{step}e{power}") for power in range(-4, 2) for step in (1, 1.5, 2, 3, 5, 7)),
    100.0,
)
_MOST_SCOPES, _MOST_COUNTS, _LONGEST_LABEL = 200, 500, 2000


class Families(Collector):
    def __init__(self, read: Callable[[], Totals], buckets: Iterable[float] = BUCKETS) -> None:
        bounds = [float(bound) for bound in buckets if bound != math.inf]
        if not bounds or not all(low < high for low, high in pairwise([0, *bounds])):
            raise ValueError("buckets must be seconds above 0, in ascending order")
        self._read = read
        self._bounds = [bound * 1e9 for bound in bounds]
        self._titles = [*map(floatToGoString, bounds), "+Inf"]
        self._lock = threading.Lock()
        # What was exported once stays, or a server would store ever more series.
        self._scopes: dict[str, list[float]] = {}  # the last sum and buckets
        self._counts: set[tuple[str, str]] = set()

    def describe(self) -> Iterator[Metric]:
        return iter(_empty_families())

    def collect(self) -> Iterator[Metric]:
        histograms, counts, dropped, left_out = families = _empty_families()
        with self._lock:
            totals = self._read()
            spreads = self._chosen_spreads(totals)
            for path, spread in spreads.items():
                time, *calls = self._never_falling(path, spread)
                histograms.add_metric([path], list(zip(self._titles, calls, strict=True)), time)
            chosen = self._chosen_counts(totals)
        for labels, total in chosen.items():
            counts.add_metric(labels, total)
        for cause, number in totals.dropped.items():
            dropped.add_metric([_as_label(cause)], number)
        left_out.add_metric(
            ["scopes"], sum(_as_label(one) not in spreads for one in totals.spreads)
        )
        left_out.add_metric(["counts"], len(totals.counts) - len(chosen))
        return iter(families)

    def _chosen_spreads(self, totals: Totals) -> dict[str, Spread]:
        """Outer scopes come first, and then those with the most time."""
        chosen: dict[str, Spread] = {}
        for path, spread in sorted(
            totals.spreads.items(), key=lambda item: (item[0].count("/"), -item[1].time_ns)
        ):
            label = _as_label(path)
            if len(self._scopes) < _MOST_SCOPES and len(label) <= _LONGEST_LABEL:
                self._scopes.setdefault(label, [0])
            if label in self._scopes:
                chosen[label] = chosen[label].plus(spread) if label in chosen else spread
        return chosen

    def _chosen_counts(self, totals: Totals) -> Counter[tuple[str, str]]:
        chosen: Counter[tuple[str, str]] = Counter()
        for (path, name), total in sorted(totals.counts.items()):
            labels = _as_label(path), _as_label(name)
            if len(self._counts) < _MOST_COUNTS and max(map(len, labels)) <= _LONGEST_LABEL:
                self._counts.add(labels)
            if labels in self._counts:
                chosen[labels] += total
        return chosen

    def _never_falling(self, path: str, spread: Spread) -> list[float]:
        """Prometheus takes any fall for a restart, and old times shift with the clock's known rate.

        Rounding hides that from workers that answer in turn, and do not know each other's answers.
        """
        time = float(f"{spread.time_ns / 1e9:.7g}")
        now, last = [time, *spread.calls_up_to(self._bounds), spread.calls], self._scopes[path]
        was_reset = spread.calls < last[-1] or time < 0.99 * last[0]
        if len(last) > 1 and not was_reset:
            now = list(map(max, now, last))
        self._scopes[path] = now
        return now


def _as_label(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _empty_families() -> tuple[
    HistogramMetricFamily, CounterMetricFamily, CounterMetricFamily, GaugeMetricFamily
]:
    return (
        HistogramMetricFamily(
            "scopeline_scope_seconds", "Durations of finished calls.", labels=["path"]
        ),
        CounterMetricFamily("scopeline_count", "What count() added up.", labels=["path", "name"]),
        CounterMetricFamily("scopeline_dropped", "What the profiler lost.", labels=["cause"]),
        GaugeMetricFamily(
            "scopeline_left_out", "What has no series, past a limit.", labels=["kind"]
        ),
    )
