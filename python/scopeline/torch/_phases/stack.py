"""The phases that a thread is in."""

import threading
from typing import Any

from scopeline._native import GeneratorCall, Guard, categorised_scope
from scopeline.torch._phases.growth import Probe
from scopeline.torch._phases.tally import Tally
from scopeline.torch._untraced import untraced

_STRETCHES = {
    kind: (kind, f"after {kind}")
    for kind in ("data", "forward", "backward", "optimizer", "evaluation", "checkpoint")
}
_STRETCHES["generate"] = _STRETCHES["forward"]


def guard_of(kind: str, name: str | None = None, on_gpu: bool = False) -> "Guard[None]":
    return categorised_scope(f"({name or kind})", f"phase,{kind}", True, on_gpu)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.kinds: list[str] = []  # outermost first
        self.updates: list[Any] = []  # the optimizers' steps that are running
        self.generation: Any = None
        self.is_evaluating = False  # the last model that was called was being evaluated
        self.tally = Tally()
        self.probe = Probe()


thread = _Thread()


class Phase:
    """Open from now until close(), which may come from another frame."""

    __slots__ = "_call", "_depth", "_stretches"

    @untraced
    def __init__(self, kind: str, guard: "Guard[None] | None" = None) -> None:
        kinds = thread.kinds
        self._depth = len(kinds)
        self._stretches = None if kinds else _STRETCHES.get(kind)
        if self._stretches and (probe := thread.probe).is_on:
            probe.read()
            probe.stretch = self._stretches[0]
        self._call = guard and GeneratorCall(guard)
        if self._call:
            self._call.resume()
        kinds.append(kind)

    @untraced
    def close(self, has_returned: bool = True) -> None:
        del thread.kinds[self._depth :]
        if self._call:
            self._call.finish()
        if self._stretches:
            if (probe := thread.probe).is_on:
                probe.read()
            probe.stretch = self._stretches[1]
