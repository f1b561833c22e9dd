from scopeline import _native, scope
from scopeline._recording import hooks


def use_clock(name, step=0):
    _native.set_clock(name, step)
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
        _native.advance_clock(nanoseconds)

    def call(self, name, nanoseconds=0):
        with scope(name):
            self.advance(nanoseconds)
