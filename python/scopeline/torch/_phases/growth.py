"""Probes resident memory at the phase boundaries of a step now and then."""

from time import monotonic

from scopeline._native import resident_bytes

_SECONDS_BETWEEN = 0.1


class Probe:
    def __init__(self) -> None:
        self.stretch = "after optimizer"  # the one that is running
        self.is_on = False
        self._due = 0.0
        self._resident = 0
        self._growth: dict[str, int] = {}

    def read(self) -> None:
        """As the running stretch ends."""
        if now := resident_bytes():
            self._growth[self.stretch] = self._growth.get(self.stretch, 0) + now - self._resident
            self._resident = now

    def end_step(self) -> tuple[int, dict[str, int]]:
        """Returns the resident size, which is 0 unless the step was probed, and the growth."""
        found = (self._resident, self._growth) if self.is_on else (0, {})
        now, was_on = monotonic(), self.is_on
        self.is_on = now >= self._due
        if self.is_on:
            self._due, self._growth = now + _SECONDS_BETWEEN, {}
            if not was_on:
                self._resident = resident_bytes()
                self.is_on = self._resident > 0
        return found
