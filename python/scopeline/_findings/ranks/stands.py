"""Where each rank's main thread stood at its last checkpoint, and whether the rank still lives."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scopeline._model.records import GroupProgress, OpenScope, Process, Standing
from scopeline._model.samples import Frame, parse_whole_stack
from scopeline._native import ProfileData

_SILENT_AFTER_INTERVALS, _GRACE_NS = 3, 2e9

_WAITS = tuple(
    f"({operation})"
    for operation in (
        *("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "barrier"),
        *("reduce", "gather", "scatter", "send", "recv", "collective"),
    )
)

Group = tuple[str, tuple[int, ...]]  # a name, and its ranks unless it has all


@dataclass(eq=False)
class Stand:
    process: Process
    standing: Standing | None
    scope: OpenScope | None  # the innermost that is open

    @property
    def rank(self) -> int | None:
        return self.process.rank

    @property
    def last_step(self) -> int | None:
        return self.standing and self.standing.last_step  # type: ignore[return-value]

    @cached_property
    def frames(self) -> list[tuple[Frame, bool]]:
        return parse_whole_stack(self.standing.stack) if self.standing else []

    @cached_property
    def groups(self) -> dict[Group, GroupProgress]:
        known = self.standing.groups if self.standing else ()
        return {(group.name, tuple(group.ranks)): group for group in known}

    def entered(self, group: Group) -> int:
        return self.groups[group].entered if group in self.groups else 0

    @property
    def awaited(self) -> Group | None:
        """Where it waits, or where a wait has raised."""
        return next((key for key, group in self.groups.items() if group.awaited), None)

    @property
    def is_in_wait(self) -> bool:
        # Where collectives are followed, a scope of the program's may hold other work too.
        is_named = self.scope and self.scope.is_named_as_wait and not self.groups
        return bool(is_named or (self.scope and self.scope.path.endswith(_WAITS)))

    @property
    def is_in_loop(self) -> bool | None:
        """None if it has no training loop that is known."""
        if not self.standing or not self.standing.loops or not self.frames:
            return None
        return any(
            frame[:2] == (loop.function, loop.file)
            and loop.first_line <= frame.line <= loop.last_line
            for loop in self.standing.loops
            for frame, _ in self.frames
        )

    @property
    def last_word(self) -> int:
        """In Unix time."""
        return self.process.unix_start_ns + self.process.length_ns

    @property
    def has_ended(self) -> bool:
        """With notice, so its file is up to date."""
        return not self.process.incomplete or self.process.has_last_word

    @cached_property
    def is_alive(self) -> bool | None:
        """None on another host."""
        return False if self.has_ended else _exists(self.process)

    @property
    def is_overdue(self) -> bool:
        return is_silent(time.time_ns() - self.last_word, self.process.interval_ns)


def is_silent(since_last_word: float, interval: int) -> bool:
    return since_last_word > _SILENT_AFTER_INTERVALS * interval + _GRACE_NS


def stands_of(data: ProfileData) -> list[Stand]:
    """One for each rank, in order. Without ranks, one for the process that steps."""
    processes = data.processes()
    standings = {one.process: one for one in data.standings()}
    scopes: dict[int, list[OpenScope]] = defaultdict(list)
    for scope in data.open_scopes():
        scopes[scope.process] += [scope] * scope.innermost

    def claim_to_be_main(number: int) -> tuple[bool, bool, int]:
        """A worker has neither steps nor collectives. Of a rank's attempts, the latest counts."""
        own, process = standings.get(number), processes[number]
        is_main = bool(own and (own.groups or own.last_step is not None))
        return is_main, not process.is_child, process.unix_start_ns * (1 if is_main else -1)

    by_rank: dict[int | None, list[int]] = defaultdict(list)
    for number, process in enumerate(processes):
        by_rank[process.rank].append(number)
    if len(by_rank) > 1:
        by_rank.pop(None, None)
    chosen = (max(by_rank[rank], key=claim_to_be_main) for rank in sorted(by_rank, key=_or_zero))
    return [Stand(processes[at], standings.get(at), _of_main_thread(scopes[at])) for at in chosen]


def _or_zero(rank: int | None) -> int:
    return rank or 0


def _of_main_thread(scopes: list[OpenScope]) -> OpenScope | None:
    return next((scope for scope in scopes if scope.is_main), None)


def _exists(process: Process) -> bool | None:
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        if (process.boot, process.pid_space) == (boot, f"{os.stat('/proc/self/ns/pid').st_ino:x}"):
            try:
                status = Path(f"/proc/{process.pid}/stat").read_text(errors="replace")
            except (FileNotFoundError, ProcessLookupError):
                return False
            return status.rpartition(") ")[2][:1] not in "ZX"
    return None
