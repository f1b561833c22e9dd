"""Probes memory at the phase boundaries of a step now and then.

Resident memory rises wherever fresh pages are next needed. The heap's count rises where something
is kept, but leaves out Python's small objects. Once it keeps rising, tensors are followed too.
"""

from collections import Counter
from contextlib import suppress
from time import monotonic

from scopeline._native import heap_bytes, resident_bytes
from scopeline.torch._patches import Patches
from scopeline.torch._tensors.allocators import follow_allocators

_SECONDS_BETWEEN, _PAUSE_FOR_COST = 0.1, 200
_STEPS_ALL_READ = 128  # or a short run would have too few readings to show a leak
_RISES, _LEAST_RISE = 4, 2e6

leak_search = Patches()


class Probe:
    def __init__(self) -> None:
        self.stretch = "after optimizer"  # the one that is running
        self.is_on = False
        self._reading_due = self._probe_due = self._cost = 0.0
        self._resident = self._heap = 0
        self._growth: Counter[str] = Counter()
        self._highest = self._rises = self._steps = 0

    def read(self) -> None:
        """As the running stretch ends."""
        start, resident, heap = monotonic(), resident_bytes(), heap_bytes()
        if resident:
            self._growth[self.stretch] += resident - self._resident
            self._growth[f"heap {self.stretch}"] += heap - self._heap
            self._resident, self._heap = resident, heap
        self._cost += monotonic() - start

    def end_step(self) -> tuple[int, dict[str, int]]:
        """Returns the resident size, which is 0 unless it was read, and a probed step's growth."""
        now, growth = monotonic(), self._growth if self.is_on else {}
        self._steps += 1
        if self.is_on:  # a heap with many holes is slow to count
            self._probe_due, self._cost = now + _PAUSE_FOR_COST * self._cost, 0
        if now < self._reading_due:
            self.is_on = False
            return resident_bytes() if self._steps <= _STEPS_ALL_READ else 0, growth
        self._reading_due, self._resident = now + _SECONDS_BETWEEN, resident_bytes()
        if self._resident > self._highest + _LEAST_RISE:
            self._highest, self._rises = self._resident, self._rises + 1
            if self._rises == _RISES:
                with suppress(RuntimeError):
                    follow_allocators(leak_search)
        self.is_on = now >= self._probe_due and self._resident > 0
        if self.is_on:
            self._heap, self._growth = heap_bytes(), Counter()
        return self._resident, growth
