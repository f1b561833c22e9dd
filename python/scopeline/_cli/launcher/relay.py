"""Passes on to a program the signals that we were sent and it was not.

It shares our process group, so it has had whatever was sent to the group, or to every process in
turn. So has a witness in that group. One outside the group serves once the program has left it.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from scopeline._cli.launcher.signals import Inbox, Received, take_default_action
from scopeline._cli.launcher.witness import Witness, wait_for

# How long a sender may take from one process to the next.
PATIENCE_SECONDS = 0.2

_STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}


class _Arrival(NamedTuple):
    number: int
    time: float
    is_for_program: bool = True


class Relay:
    """All signals must be blocked."""

    def __init__(self, command: Sequence[str]) -> None:
        self._inbox = Inbox()
        self._inside = Witness(self._inbox, command, in_our_group=True)
        self._outside = Witness(self._inbox, command, in_our_group=False)
        self._seen = {self._inside: deque[_Arrival](), self._outside: deque[_Arrival]()}
        self._held = deque[_Arrival]()

    def forget(self) -> None:
        """For the program, as it is forked: it has had nothing of what the witnesses have."""
        for witness in self._seen:
            witness.ask()

    def serve(self, program: int) -> int:
        """Until it ends. Returns its exit code, or minus the signal that ended it."""
        stopped_by = 0
        while True:
            self._collect(program)
            changed, status = os.waitpid(program, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if changed and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
                return os.waitstatus_to_exitcode(status)
            if changed:
                stopped_by = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else 0
            elif stopped_by and all(held.number in _STOPS for held in self._held):
                # A shell waits for us, and it takes the terminal back when we stop.
                self._outside.wake_us_with(program)
                take_default_action(stopped_by)
                stopped_by = 0
            else:
                alive = [witness for witness in self._seen if witness.is_alive]
                due = self._held[0].time + PATIENCE_SECONDS if self._held else None
                wait_for([self._inbox, *alive], due and due - time.monotonic())

    def close(self) -> None:
        for witness in self._seen:
            witness.dismiss()

    def _collect(self, program: int) -> None:
        began = time.monotonic()
        # Until ours and theirs are of one moment: each process merges a burst in its own way.
        ours, theirs = self._inbox.take(), {witness: list[int]() for witness in self._seen}
        while True:
            for witness, numbers in theirs.items():
                numbers += witness.ask()
            ours += (more := self._inbox.take())
            if not more or time.monotonic() > began + PATIENCE_SECONDS:
                break
        now = time.monotonic()
        for witness, numbers in theirs.items():
            self._seen[witness] += _merged(_Arrival(number, now) for number in numbers)
        for arrival in _merged(
            _Arrival(one.number, now, one.sender not in (program, self._outside.pid))
            for one in ours
            if not _is_news_of_a_child(one)
        ):
            self._hold(arrival)
        while self._held and self._held[0].time + PATIENCE_SECONDS <= began:
            self._settle(self._held.popleft(), program)
        oldest = self._held[0].time if self._held else began
        for seen in self._seen.values():
            while seen and seen[0].time < oldest - PATIENCE_SECONDS:
                seen.popleft()

    def _hold(self, arrival: _Arrival) -> None:
        # The kernel lets these cancel each other too, so a witness may never read the first.
        if arrival.number == signal.SIGCONT:
            self._held = deque(held for held in self._held if held.number not in _STOPS)
        elif arrival.number in _STOPS:
            self._held = deque(held for held in self._held if held.number != signal.SIGCONT)
        self._held.append(arrival)

    def _settle(self, arrival: _Arrival, program: int) -> None:
        reached_group = _claim(self._seen[self._inside], arrival)
        reached_all = _claim(self._seen[self._outside], arrival)
        if reached_all or not arrival.is_for_program:
            return
        with suppress(PermissionError):  # it has become another user
            if not reached_group:
                os.kill(program, arrival.number)
            elif os.getpgid(program) == program and os.getpgrp() == os.getpid():
                # In our place it would have led this group, and not have made another.
                os.killpg(program, arrival.number)


def _is_news_of_a_child(received: Received) -> bool:
    return received.number == signal.SIGCHLD and received.code > 0


def _merged(arrivals: Iterable[_Arrival]) -> list[_Arrival]:
    """As the kernel does with those that wait together: only real-time signals queue up."""
    kept: list[_Arrival] = []
    for arrival in arrivals:
        if arrival.number >= signal.SIGRTMIN or arrival not in kept:
            kept.append(arrival)
    return kept


def _claim(seen: deque[_Arrival], ours: _Arrival) -> bool:
    """Whether a witness had that signal too. Each that it had answers for one of ours."""
    for theirs in seen:
        if theirs.number == ours.number and theirs.time >= ours.time - PATIENCE_SECONDS:
            seen.remove(theirs)
            return True
    return False
