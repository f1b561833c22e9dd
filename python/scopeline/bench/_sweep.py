"""Times a function at each point of a grid."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from scopeline._native import printable
from scopeline._recording.decorators import name_of
from scopeline.bench._machine import describe_machine, is_out_of_memory, shortage
from scopeline.bench._measure import Workload, measure_workload, users_workload
from scopeline.bench._measurement import Measurement, Value, key_values
from scopeline.bench._method import Method, check_threads
from scopeline.bench._peak import Peak
from scopeline.bench._results import Sweep
from scopeline.bench._state import preserved

MOST_CELLS = 100_000

Peaks = dict[tuple[str, str, int | None], Peak]  # by library, dtype and threads


FAILED = "Failed at"


@dataclass(frozen=True)
class Cell:
    parameters: Mapping[str, Value]
    threads: int | None
    make: Callable[[], Workload]
    needed_bytes: int = 0
    explain: Callable[[Exception], str] | None = None  # with it, a fault costs only this cell

    def __str__(self) -> str:
        return key_values({**self.parameters, "threads": self.threads})


def sweep(
    make: Callable[..., Callable[[], object]],
    grid: Mapping[str, Iterable[Any]],
    *,
    name: str | None = None,
    seconds: float = 1.0,
    threads: int | Iterable[int] | None = None,
    device: str = "cpu",
    flush: bool = False,
    graph: bool = False,
    tokens: Callable[..., int] | None = None,
    flops: Callable[..., int] | None = None,
    bytes: Callable[..., int] | None = None,
    memory: Callable[..., int] | None = None,
    dtype: str = "float32",
) -> Sweep:
    """Measures `make(**point)` at each point of `grid`, for each count of `threads`.

    `tokens`, `flops`, `bytes` and the `memory` that it needs are functions of the point too. A cell
    that will not fit is skipped with a warning, and Ctrl-C returns the cells that have finished.
    The other arguments are those of measure().
    """
    method = Method(seconds, device, flush, graph)
    if not isinstance(grid, Mapping) or not all(isinstance(key, str) for key in grid):
        raise TypeError('grid must give each argument\'s values, such as {"batch": [1, 4]}')
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    functions = {"make": make, "tokens": tokens, "flops": flops, "bytes": bytes, "memory": memory}
    for what, given in functions.items():
        if not callable(given) and (given is not None or what == "make"):
            raise TypeError(f"{what} must be a function of {', '.join(grid) or 'the point'}")
    if "threads" in grid:
        raise ValueError("threads is no axis of the grid: give it as threads=[1, 2]")
    counts = [check_threads(n) for n in (threads if isinstance(threads, Iterable) else [threads])]

    def workload(point: Mapping[str, Any]) -> Workload:
        items, work, moved = (one(**point) if one else None for one in (tokens, flops, bytes))
        return users_workload(make(**point), items, work, moved, dtype)

    cells = [
        Cell(
            {key: plain(value) for key, value in point.items()},
            point_threads,
            partial(workload, point),
            memory(**point) if memory else 0,
        )
        for point in points({**grid, "threads": counts})
        for point_threads in [point.pop("threads")]
    ]
    return run_cells(name or name_of(make), cells, method)


def points(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    axes = {}
    for key, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"the values of {key} must be a list, such as [{values!r}]")
        axes[key] = list(islice(values, MOST_CELLS + 1))  # it may be endless
        if len(axes[key]) > MOST_CELLS:
            raise ValueError(f"{key} has too many values: the limit is {MOST_CELLS:,} cells")
        if not axes[key]:
            raise ValueError(f"{key} has no values")
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise ValueError(f"that makes {count:,} cells, and the limit is {MOST_CELLS:,}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def run_cells(name: str, cells: Sequence[Cell], method: Method) -> Sweep:
    started = datetime.now(UTC).isoformat()
    finished, warnings, peaks = list[tuple[Measurement, Peak]](), list[str](), Peaks()
    interrupted = False
    try:
        with _progress(len(cells)) as show:
            for done, cell in enumerate(cells):
                show(done, str(cell))
                outcome = _run_cell(cell, method, peaks)
                if isinstance(outcome, str):
                    warnings.append(outcome)
                else:
                    finished.append(outcome)
    except KeyboardInterrupt:
        interrupted = True
        warnings.append(f"Interrupted, with {len(finished)} of {len(cells)} cells finished.")
    machine = describe_machine(method.device)
    crowded = {n for cell in cells if (n := cell.threads) and n > int(machine["cores"] or 0)}
    if crowded:
        warnings.append(f"{max(crowded)} threads shared {machine['cores']} cores.")
    results = (replace(result, peak_gflops=peak.gflops or None) for result, peak in finished)
    return Sweep(name, tuple(results), machine, started, tuple(warnings), interrupted)


@contextmanager
def _progress(cells: int) -> Iterator[Callable[[int, str], None]]:
    if not os.isatty(2):  # standard error
        yield lambda done, label: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(20),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,  # a drawing thread would disturb the timing
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=cells)
    with bar:
        yield lambda done, label: bar.update(
            task, completed=done, description=printable(label), refresh=True
        )


def _run_cell(cell: Cell, method: Method, peaks: Peaks) -> tuple[Measurement, Peak] | str:
    """Its result and its peak, which later cells may raise; or why it has none."""
    if lack := shortage(cell.needed_bytes, method.device):
        return f"Skipped {cell}: it needs {lack}."
    try:
        with preserved(cell.threads), ExitStack() as after:
            workload = cell.make()
            after.callback(workload.release)
            kind = workload.library, workload.dtype
            peak = peaks.setdefault((*kind, cell.threads), Peak(*kind, method))
            result = measure_workload(workload, method, cell.threads, peak)
        return replace(result, parameters=cell.parameters), peak
    except Exception as error:
        if not is_out_of_memory(error):
            if cell.explain is None:
                raise
            return f"{FAILED} {cell}: {cell.explain(error)}"
    return f"Skipped {cell}: it ran out of memory."


def plain(value: object) -> Value:
    """As JSON can hold it, and without addresses, so that another run spells it alike."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, str | int | None):
        return value
    return re.sub(r" at 0x[0-9a-f]+", "", str(getattr(value, "__name__", value)))
