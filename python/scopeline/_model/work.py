"""FLOPs and bytes, and how near they come to what the hardware can do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

# The groups of figures. Saved files hold these words.
FLOPS, BYTES, FLOPS_IN_STEPS = "_flops", "_bytes", "_flops in steps"
NO_FORMULA, UNCOUNTED = "_no formula", "_uncounted"  # the second may hide much work
THREADS, PEAKS, GPUS = "_threads", "_peaks", "_gpus"

BANDWIDTH = "bytes"

# Per second, by a kind of work or by kind_of_work(BANDWIDTH, device).
Peaks = Mapping[str, float]
Grouped = dict[str, Counter[str]]


def kind_of_work(dtype: str, device: str) -> str:
    return f"{dtype} on {device}"


def grouped(figures: Iterable[tuple[str, str, float]]) -> Grouped:
    groups: Grouped = defaultdict(Counter)
    for group, name, value in figures:
        groups[group][name] += value  # type: ignore[assignment]
    return groups


def least_seconds(amounts: Mapping[str, float], peaks: Peaks) -> float | None:
    """None unless the peak of each is known."""
    if not all(peaks.get(kind, 0) > 0 for kind in amounts):
        return None
    return sum(amount / peaks[kind] for kind, amount in amounts.items())


class Work(NamedTuple):
    flops: int | None
    bytes: int | None
    flops_per_second: float | None
    bytes_per_second: float | None
    bound: str | None  # "compute" or "bandwidth"
    percent_of_bound: float | None
    no_formula: tuple[str, ...]


def work_of(figures: Grouped, nanoseconds: int, peaks: Peaks, timed_on: str) -> Work | None:
    """None if nothing was counted."""
    if not any(figures[group] for group in (FLOPS, BYTES, UNCOUNTED)):
        return None
    unnamed = tuple(sorted(figures[UNCOUNTED] or figures[NO_FORMULA]))
    if figures[UNCOUNTED]:
        return Work(None, None, None, None, None, None, unnamed)
    flops, moved = round(figures[FLOPS].total()) or None, round(figures[BYTES].total())
    device = max(figures[BYTES], key=figures[BYTES].__getitem__, default="cpu")
    # The host's time says nothing of work that it only queues.
    if nanoseconds <= 0 or (device == "cpu") != (timed_on == "cpu"):
        return Work(flops, moved, None, None, None, None, unnamed)
    seconds = nanoseconds / 1e9
    rates = flops and flops / seconds, moved / seconds
    computing = least_seconds(figures[FLOPS], peaks)
    moving = least_seconds({kind_of_work(BANDWIDTH, device): moved}, peaks)
    if computing is None or moving is None:
        return Work(flops, moved, *rates, None, None, unnamed)
    bound = "compute" if computing > moving else "bandwidth"
    return Work(flops, moved, *rates, bound, 100 * max(computing, moving) / seconds, unnamed)
