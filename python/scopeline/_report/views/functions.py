"""The sampled Python functions behind each scope's self time and the untracked time."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from scopeline._model.samples import GROUPS, START_UP, Frame, Stack, parse_stack
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import counted, label, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_TOP = 15
_CAPTION = (
    "Sampled estimates, summed over threads. A function of your own includes the libraries that "
    "it called, and (start-up) is what came before the first recorded step."
)
_NO_SAMPLES = (
    "There are no samples. Record with scopeline run or Profiler(auto=True). Samples have no time "
    "stamps, so a time range has none."
)
_LOSSES = {
    "torn_samples": ("sample", "could not be read, and went to (other)."),
    "stacks": ("rare stack", "lost detail, past the limit on distinct stacks."),
}
_UNKNOWN = Frame("(other)", "", 0)


class Function(NamedTuple):
    path: str
    thread: int | None
    start_up: bool
    function: str
    file: str | None
    line: int | None
    library: str | None  # the library function that most of this time was inside
    sampled_ns: int
    running_ns: int
    waiting_ns: int
    gil_ns: int
    device_ns: int
    percent: float  # of all sampled time

    @property
    def title(self) -> str:
        place = f"{os.path.basename(self.file or '')}:{self.line or ''}".strip(":")
        return (
            self.function + f" ({place})" * bool(place) + f" > {self.library}" * bool(self.library)
        )

    @property
    def scope(self) -> str:
        return label(self, self.path + " (start-up)" * self.start_up)


class _Sample(NamedTuple):
    thread: int
    path: int
    start_up: bool
    stack: Stack
    time: float


def _samples_of(data: ProfileData) -> Iterator[_Sample]:
    """But for threads that have no scope, and only ever waited in a library."""
    threads, by_thread = data.threads, defaultdict(list)
    stacks: dict[str, Stack] = {}
    for entry in data.entries():
        for group, name, time in entry.figures:
            if group in GROUPS and time > 0:
                stack = stacks.get(name) or stacks.setdefault(name, parse_stack(name))
                sample = _Sample(entry.thread, entry.path, group == START_UP, stack, time)
                by_thread[entry.thread].append(sample)
    for thread, samples in by_thread.items():
        at_work = sum(one.time for one in samples if one.stack.own or one.stack.state == "running")
        if threads[thread].is_timed or at_work > sum(one.time for one in samples) / 50:
            yield from samples


def functions_of(data: ProfileData, request: Request) -> list[Function]:
    """Largest first."""
    Key = tuple[int, int | None, bool, Frame]
    states: dict[Key, Counter[str]] = defaultdict(Counter)
    libraries: dict[Key, Counter[str | None]] = defaultdict(Counter)
    for thread, path, start_up, stack, time in _samples_of(data):
        frame = stack.own[-1] if stack.own else stack.leaf or _UNKNOWN
        library = stack.leaf.function if stack.own and stack.leaf else None
        if stack.is_import and stack.leaf:
            frame, library = (frame, "import") if stack.own else (Frame("import", "", 0), None)
        key = path, thread if request.threads else None, start_up, frame
        states[key][stack.state] += round(time)
        libraries[key][library] += round(time)

    paths, whole = data.paths(), sum(times.total() for times in states.values()) or 1
    rows = [
        Function(
            paths[path],
            thread,
            start_up,
            frame.function,
            frame.file or None,
            frame.line or None,
            libraries[path, thread, start_up, frame].most_common(1)[0][0],
            times.total(),
            times["running"],
            times["waiting"],
            times["gil"],
            times["device"],
            100 * times.total() / whole,
        )
        for (path, thread, start_up, frame), times in states.items()
    ]
    rows = [row for row in rows if request.match in row.path or request.match in row.title]
    return sorted(rows, key=lambda row: -row.sampled_ns)


def functions_table(data: ProfileData, request: Request) -> Table:
    return table_of(functions_of(data, request), " ".join(Function._fields))


def functions(data: ProfileData, request: Request) -> list[Section]:
    rows, omitted = request.largest(functions_of(data, request), lambda row: row.sampled_ns)
    if not rows:
        is_sampled = request.match and any(_samples_of(data))
        return [Section("functions", notes=["No function matches." if is_sampled else _NO_SAMPLES])]
    scopes = {scope: at for at, scope in enumerate(dict.fromkeys(row.scope for row in rows))}
    rows.sort(key=lambda row: (row.start_up, scopes[row.scope]))
    columns = [
        Column("scope: function", lambda row: f"{row.scope}: {text(row.title)}", str),
        Column("sampled", "sampled_ns"),
        Column("running", "running_ns"),
        Column("waiting", "waiting_ns"),
    ]
    if any(row.gil_ns > row.sampled_ns / 100 for row in rows):
        columns.append(Column("GIL", "gil_ns", legend="waiting for another thread to release it."))
    if any(row.device_ns for row in rows):
        columns.append(Column("GPU", "device_ns", legend="timed work was pending there."))
    notes = [
        f"{counted(count, noun)} {fate}"
        for key, (noun, fate) in _LOSSES.items()
        if (count := data.dropped.get(key))
    ]
    columns.append(Column("share", "percent", legend="of all sampled time."))
    return [Section("functions", columns, rows, omitted=omitted, caption=_CAPTION, notes=notes)]


VIEWS = {"functions": view_of(functions, functions_table, takes="threads")._replace(top=_TOP)}
