"""Compares two functions in interleaved rounds.

A round times both, and a coin decides which goes first. If they are the same code, the coin alone
then decides which of the two times counts as "after". So the signs of the differences are
independent tosses, however the machine drifts and however alike neighbouring rounds are, and the
sign test is exact. It is blind to a cost in a minority of rounds, so the means are tested too, by
the same coin.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, geometric_mean, median
from time import perf_counter

from scopeline import Profiler
from scopeline.bench._comparison import (
    FALSE_ALARM_RATE,
    Change,
    Comparison,
    judged,
    percent_change,
    unless_too_large,
)
from scopeline.bench._measurement import Parts, key_values, tree_order
from scopeline.bench._method import Method, check_callable, check_threads
from scopeline.bench._state import current_threads, likely_library, preserved
from scopeline.bench._statistics import (
    fewest_for_interval,
    has_drift,
    median_interval,
    paired_mean_interval,
)
from scopeline.bench._timer import Timer, Totals, warm_up
from scopeline.bench._values import check_same_values

Turn = dict[Parts, Totals]  # one side's figures in one round; the whole has the empty path
Round = tuple[Turn, Turn]

_TURN_SECONDS = 0.002  # most turns then escape being preempted
_OUTLASTS_CACHES_NS = 100e6
_FAR_APART = 1.25


def compare(
    a: Callable[..., object],
    b: Callable[..., object],
    *,
    setup: Callable[[], object] | None = None,
    check: bool = True,
    seconds: float = 10.0,
    tolerance: float = 0.02,
    threads: int | None = None,
    device: str = "cpu",
    flush: bool = False,
    graph: bool = False,
) -> Comparison:
    """Tells whether `b` is slower or faster than `a`, as a whole and in each scope.

    A change is flagged if its whole interval is further than `tolerance` from no change. The
    chance of any false alarm is at most 1%. With `check`, it raises ValueError if the two return
    different values. The other arguments are those of measure().
    """
    check_callable("a", a)
    check_callable("b", b)
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance is a fraction, such as 0.02 for 2%, not {tolerance}")
    method = Method(seconds, device, flush, graph, setup)
    timers = method.timer(a), method.timer(b)
    with preserved(check_threads(threads)), Profiler(events=0):
        settings = {**method.settings(), "threads": threads or current_threads(likely_library())}
        first, second = (partial(_call_once, timer) for timer in timers)
        unchecked = check_same_values(first, second) if check else []
        call_ns, steady = zip(*(warm_up(timer, seconds) for timer in timers), strict=True)
        rounds = _take_rounds(timers, call_ns, seconds)

    changes = judge(rounds, tolerance, "gpu" if device == "cuda" else "cpu")
    notes = [f"Changes within {100 * tolerance:g}% are not flagged.", key_values(settings)]
    if means := [change.path for change in changes if change._is_of_means]:
        notes.insert(0, f"Means, since medians would hide a rare cost: {', '.join(means)}.")
    warnings = *unchecked, *_warnings(rounds, all(steady), changes[0])
    return Comparison(changes, "call", "round", (len(rounds), len(rounds)), tuple(notes), warnings)


def _call_once(timer: Timer) -> object:
    return timer.next_call()()


def _take_rounds(timers: Sequence[Timer], call_ns: Sequence[float], seconds: float) -> list[Round]:
    if max(call_ns) < 3 * min(call_ns):
        # A turn's first call is a little slower, so like sides must make equally many.
        call_ns = [geometric_mean(call_ns)] * 2
    for timer, estimate in zip(timers, call_ns, strict=True):
        timer.prepare(estimate)

    def take_turn(side: int, untimed: int) -> Turn:
        timer = timers[side]
        if call_ns[side] < _OUTLASTS_CACHES_NS:
            timer.time(untimed)  # the other side has had the caches
        block = timer.block(timer.samples_in(_TURN_SECONDS, call_ns[side]))
        whole = fmean(block.times)
        return {(): Totals(1, whole, whole), **block.scopes}

    coin, rounds, paths = random.Random(), list[Round](), set[Parts]([()])
    until = perf_counter() + seconds
    while perf_counter() < until or len(rounds) < fewest_for_interval(_alpha(len(paths))):
        untimed = coin.choice((1, 2))  # or a cost that comes every other call could always hide
        turns = {side: take_turn(side, untimed) for side in coin.sample((0, 1), 2)}
        rounds.append((turns[0], turns[1]))
        paths.update(turns[0], turns[1])
    return rounds


def judge(rounds: Sequence[Round], tolerance: float, device: str) -> tuple[Change, ...]:
    found: dict[Parts, tuple[dict[int, Totals], dict[int, Totals]]] = {}
    for number, turns in enumerate(rounds):
        for side, turn in enumerate(turns):
            for parts, totals in turn.items():
                found.setdefault(parts, ({}, {}))[side][number] = totals
    alpha = _alpha(sum(all(sides) for sides in found.values()))

    changes = []
    for parts in tree_order(found):
        before, after = found[parts]
        ratios = [
            after[number].total_ns / totals.total_ns
            for number, totals in before.items()
            if number in after and totals.total_ns > 0
        ]
        times = _median_time(before), _median_time(after)
        calls = _mean_calls(before, len(rounds)), _mean_calls(after, len(rounds))
        ratio = median(ratios) if ratios else None
        change = Change(parts, device, None, "unknown", *times, *calls, ratio)
        change = judged(change, median_interval(ratios, alpha), tolerance)
        old, new = (_every_time(side, len(rounds)) for side in (before, after))
        changes.append(_with_rare_cost(change, old, new, alpha, tolerance))
    return tuple(changes)


def _with_rare_cost(
    by_median: Change, old: list[float], new: list[float], alpha: float, tolerance: float
) -> Change:
    """The change of the means instead, where that shows what the medians' does not."""
    if not any(old) or by_median.after_ns is None:
        return by_median
    before, after = fmean(old), fmean(new)
    if interval := paired_mean_interval(old, new, alpha):
        figures = replace(by_median, before_ns=before, after_ns=after, ratio=after / before)
        by_mean = judged(replace(figures, _is_of_means=True), interval, tolerance)
        low, high = interval[0] / (1 + tolerance), interval[1] * (1 + tolerance)
        is_news = by_mean.verdict not in ("unchanged", by_median.verdict)
        if is_news or not low <= (by_median.ratio or 1) <= high:
            return by_mean
    # One stall can double the mean of a small scope, but not of the whole.
    return by_median if by_median.parts else unless_too_large(by_median, after / before)


def _every_time(side: dict[int, Totals], rounds: int) -> list[float]:
    return [side[number].total_ns if number in side else 0 for number in range(rounds)]


def _alpha(scopes: int) -> float:
    """Bonferroni's share, which holds however they depend on each other. Each has two tests."""
    return FALSE_ALARM_RATE / (2 * scopes)


def _median_time(side: dict[int, Totals]) -> float | None:
    return median(totals.total_ns for totals in side.values()) if side else None


def _mean_calls(side: dict[int, Totals], rounds: int) -> float | None:
    return math.fsum(totals.calls for totals in side.values()) / rounds if side else None


def _warnings(rounds: Sequence[Round], steady: bool, whole: Change) -> Iterator[str]:
    before, after = (fmean(turns[side][()].total_ns for turns in rounds) for side in (0, 1))
    if (
        not whole._is_of_means
        and not 1 / _FAR_APART < after / before / (whole.ratio or 1) < _FAR_APART
    ):
        yield (
            f"The mean changed by {percent_change(after / before)}, through a few slow calls: give "
            "more seconds to tell a rare cost from noise."
        )
    if not steady:
        yield "A side was still getting faster when its warm-up ended."
    if has_drift([after[()].total_ns / before[()].total_ns for before, after in rounds]):
        yield "The ratio itself drifted: a side may keep state from call to call."
