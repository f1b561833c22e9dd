"""Decides what ends a step."""

import weakref
from collections.abc import Callable

from scopeline import _native
from scopeline.torch._phases.loops import find_loops
from scopeline.torch._phases.stack import thread
from scopeline.torch._phases.tally import Counts

_MOST_RESTARTS = 8  # that lose steps: a program may keep making models or optimizers
_MOST_STEPS_LOST = 8  # after more, they were a stage of the job, such as a fold
_MOST_TURNS_MISSED = 16  # more than a GAN's critic takes


class Level:
    """What a program has been seen to do. The highest ends its steps. An enum is slow to read."""

    NOTHING = 0
    GRAPH = 1
    MODEL = 2
    GENERATE = 3
    BACKWARD = 4
    OPTIMIZER = 5


class Closer:
    """The one of several models, or optimizers, that ends a step: the last to be first seen."""

    def __init__(self) -> None:
        self._turns: dict[int, int] = {}  # by id, since the closer's last
        self._seen: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._key = self._closed = self._restarts = 0
        self._closing: Callable[[], object] = lambda: None  # quicker to ask than `_seen`

    def knows(self, one: object) -> bool:
        return one is self._closing() or id(one) in self._seen

    def closes(self, one: object) -> bool:
        key = id(one)
        if one is self._closing():
            pass
        elif key not in self._seen:
            is_alive = self._key in self._seen
            self._seen[key] = one
            # One that is made anew for each step just takes its predecessor's place.
            self._switch(one, is_alive or self._closed > 1)
        else:
            turns = self._turns[key] = self._turns.get(key, 0) + 1
            if turns < _MOST_TURNS_MISSED and self._key in self._seen:
                return False
            self._switch(one, turns > 1)
        self._turns.clear()
        self._closed += 1
        return True

    def _switch(self, one: object, restarts: bool) -> None:
        if restarts and self._closed <= _MOST_STEPS_LOST and self._restarts < _MOST_RESTARTS:
            self._restarts += self._closed > 1
            steps.restart()
        self._key, self._closing, self._closed = id(one), weakref.ref(one), 0


class _Steps:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.level = Level.NOTHING
        self.closer = Closer()
        self.count = self._restarted_at = 0  # of all that seemed to be steps
        self.has_compiled = False
        _native.note_loops([])

    def reach(self, level: int) -> bool:
        """Whether that level ends steps. What a lower one ended turns out to be start-up."""
        if level > self.level:
            self.level, self.closer = level, Closer()
            self.restart()
        return level == self.level

    def restart(self) -> None:
        self._restarted_at = self.count
        _native.restart_steps()

    def follows(self, count: int) -> bool:
        """Whether the step before this one may have been running at that count."""
        return count == self.count - 1 or self.count - self._restarted_at <= 1

    @property
    def is_training(self) -> bool:
        return self.level >= Level.BACKWARD

    def end(self, counts: Counts | None = None) -> None:
        tally = thread.tally
        found = tally.take()
        has_compiled, self.has_compiled = self.has_compiled, False
        if self.count == self._restarted_at and self.is_training:
            find_loops()
        self.count += 1
        _native.end_step(*(counts or found), tally.workers, has_compiled, *thread.probe.end_step())


steps = _Steps()
