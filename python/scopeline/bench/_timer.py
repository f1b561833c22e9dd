"""Takes samples of a function's time, and of its scopes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import repeat
from statistics import median
from time import perf_counter, perf_counter_ns
from typing import Any

from scopeline import Profile, Profiler, Row, scope
from scopeline.bench._measurement import Parts

ROOT = "scopeline.bench"  # the scope around the calls, which parts them from the caller's scopes

_SETUP = "scopeline.bench.setup"

_SHORTEST_SAMPLE_NS = 20_000  # reading the clock then adds under 1%
_WARM_UP_SECONDS = 0.2
_STEADY = 0.97


@dataclass(frozen=True)
class Totals:
    calls: float
    total_ns: float
    self_ns: float

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.calls + other.calls, self.total_ns + other.total_ns, self.self_ns + other.self_ns
        )


@dataclass(frozen=True)
class Block:
    """Samples taken in a row. All its figures are for one call."""

    times: list[float]
    scopes: dict[Parts, Totals]
    scoped_ns: float  # the whole, as it was while the scopes were timed


class Timer:
    """On the host's clock."""

    def __init__(
        self,
        function: Callable[..., object],
        setup: Callable[[], object] | None = None,
        flush: Callable[[], object] | None = None,
    ) -> None:
        self.function, self._setup, self._flush = function, setup, flush
        self._takes_arguments = setup is not None and _takes_arguments(function)
        self._is_prepared = setup is not None or flush is not None
        self._preparing_ns = 0
        self.calls_per_sample = 1

    def prepare(self, call_ns: float) -> None:
        """Chooses how many calls make a sample."""
        if not self._is_prepared:
            self.calls_per_sample = math.ceil(_SHORTEST_SAMPLE_NS / call_ns)

    def next_call(self) -> Callable[[], object]:
        """Does what must come before a call, and gives that call."""
        call, start = self.function, perf_counter_ns()
        if self._setup:
            with scope(_SETUP, device="cpu"):
                made = self._setup()
            if made is not None and self._takes_arguments:
                call = partial(call, *(made if type(made) is tuple else [made]))
        if self._flush:
            self._flush()
        self._preparing_ns = perf_counter_ns() - start
        return call

    def time(self, samples: int) -> list[float]:
        function, calls, times = self.function, self.calls_per_sample, []
        with scope(ROOT, device="cpu"):
            for _ in range(samples):
                if self._is_prepared:
                    function = self.next_call()
                repeats = repeat(None, calls)
                start = perf_counter_ns()
                for _call in repeats:
                    function()
                times.append(perf_counter_ns() - start)
        return [max(time, 1) / calls for time in times]

    def block(self, samples: int) -> Block:
        with Profiler(events=0) as window:
            times = self.time(samples)
        calls = samples * self.calls_per_sample
        scopes = scopes_inside(
            window.profile,
            lambda row: Totals(row.calls / calls, row.total_ns / calls, row.self_ns / calls),
        )
        scopes.pop((), None)
        return Block(times, scopes, sum(times) / samples)

    def launch_costs(self) -> tuple[float, float] | tuple[None, None]:
        """For a device: the host's time to queue a call, and the time of timing nothing."""
        return None, None

    def samples_in(self, seconds: float, call_ns: float) -> int:
        return max(1, int(seconds * 1e9 / (call_ns * self.calls_per_sample + self._preparing_ns)))


def _takes_arguments(function: Callable[..., Any]) -> bool:
    try:
        return bool(signature(function).parameters)
    except ValueError:  # a built-in that does not say
        return True


def scopes_inside(
    profile: Profile, totals_of: Callable[[Row], Totals | None]
) -> dict[Parts, Totals]:
    """In the order they first ran, by their paths below ROOT.

    A worker thread's paths lack ROOT, so two rows can be one scope.
    """
    scopes: dict[Parts, Totals] = {}
    first_run = {path: place for place, path in enumerate(profile._data.paths())}
    for row in sorted(profile.rows(), key=lambda row: first_run.get(row.path, 0)):
        if row.calls and _SETUP not in row.parts and (totals := totals_of(row)):
            parts = row.parts[row.parts.index(ROOT) + 1 :] if ROOT in row.parts else row.parts
            scopes[parts] = scopes[parts] + totals if parts in scopes else totals
    return scopes


def warm_up(timer: Timer, seconds: float) -> tuple[float, bool]:
    """Calls until it stops getting faster. Gives the time of a call, and whether it did stop."""
    least = min(_WARM_UP_SECONDS, seconds)
    timer.time(1)  # this one may compile, load or allocate
    started, medians = perf_counter(), list[float]()
    while True:
        until, times = perf_counter() + least / 4, timer.time(1)
        while perf_counter() < until:
            times += timer.time(min(len(times), timer.samples_in(least / 16, times[-1])))
        medians.append(median(times))
        elapsed = perf_counter() - started
        steady = len(medians) > 1 and medians[-1] >= _STEADY * min(medians[:-1])
        if (steady and elapsed >= least) or (elapsed >= 10 * least and len(medians) >= 5):
            return medians[-1], steady
