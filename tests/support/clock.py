from scopeline import scope
from scopeline._recording import hooks
from support.controls import advance_clock, set_clock

CLOCKS = "default", "monotonic", "manual"  # as ClockKind


def use_clock(name, step=0):
    set_clock(CLOCKS.index(name), step)
    hooks.measure_guard_cost()


class ManualClock:
    """Time moves only when a test says so, or by `step` nanoseconds at each reading."""

    def __init__(self, step=0):
        self.step = step

    def __enter__(self):
        use_clock("manual", self.step)
        return self

    def __exit__(self, *exception):
        use_clock("default")

    def advance(self, nanoseconds):
        advance_clock(nanoseconds)

    def call(self, name, nanoseconds=0):
        with scope(name):
            self.advance(nanoseconds)
