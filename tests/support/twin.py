"""A profiler in plain Python, as slow and obvious as can be: the oracle for generated programs.

It shares no idea with the runtime. Each step of the clock is credited to every open call.
"""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Tally:
    total: int = 0
    self: int = 0
    durations: list = field(default_factory=list)


@dataclass(eq=False)
class Call:
    parts: tuple
    elapsed: int = 0


class Window:
    def __init__(self):
        self.reset()

    def reset(self):
        self.wall = 0
        self.tallies = defaultdict(Tally)


class Twin:
    def __init__(self):
        self.windows = []
        self.stacks = defaultdict(list)

    def start(self):
        self.windows.append(Window())
        return self.windows[-1]

    def stop(self, window):
        self.windows.remove(window)
        if not self.windows:
            self.stacks.clear()

    def place(self, stack, floor=()):
        return self.stacks[stack][-1].parts if self.stacks[stack] else floor

    def enter(self, stack, name, floor=()):
        if not self.windows:
            return None
        self.stacks[stack].append(Call((*self.place(stack, floor), name)))
        return self.stacks[stack][-1]

    def exit(self, stack, call):
        if call in self.stacks[stack]:
            assert self.stacks[stack].pop() is call
            for window in self.windows:
                window.tallies[call.parts].durations.append(call.elapsed)

    def advance(self, nanoseconds):
        for stack in self.stacks.values():
            for call in stack:
                call.elapsed += nanoseconds
        for window in self.windows:
            window.wall += nanoseconds
            for stack in filter(None, self.stacks.values()):
                window.tallies[stack[-1].parts].self += nanoseconds
                for call in stack:
                    window.tallies[call.parts].total += nanoseconds

    def rows(self, window):
        """{parts: (calls, open, total, self)}"""
        still_open = [call.parts for stack in self.stacks.values() for call in stack]
        rows = {}
        for parts in {*window.tallies, *still_open}:
            tally = window.tallies[parts]
            rows[parts] = len(tally.durations), still_open.count(parts), tally.total, tally.self
        return {parts: row for parts, row in rows.items() if any(row)}
