"""What `scopeline bench` sweeps. All of it is checked before any of it is timed."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from scopeline._arguments import check_choice
from scopeline.bench._backends import Backend
from scopeline.bench._measure import Workload
from scopeline.bench._method import check_threads
from scopeline.bench._sweep import Cell, points
from scopeline.bench.layers._kinds import KINDS, Call, Kind


class Subject(Protocol):
    def check(self, backend: Backend, kind: Kind, seq_len: int) -> None: ...
    def needed_bytes(self, backend: Backend, call: Call) -> int: ...
    def workload(self, backend: Backend, call: Call) -> Workload: ...


@dataclass(frozen=True)
class Grid:
    layers: Sequence[str]
    backends: Sequence[Backend]
    batches: Sequence[int]
    seq_lens: Sequence[int]
    threads: Sequence[int | None]
    memory_len: int | None


def drawn_lengths(spans: Sequence[range], draws: int, seed: int) -> list[int]:
    """A span of several lengths stands for `draws` of them, the same ones for the same seed."""
    rng = random.Random(seed)
    lengths = (n for span in spans for n in sorted(rng.sample(span, min(draws, len(span)))))
    return list(dict.fromkeys(lengths))


def kind_of(layer: str) -> Kind:
    check_choice("layer", layer, KINDS)
    return KINDS[layer]


def cells_of(subject: Subject, grid: Grid) -> list[Cell]:
    every_point = points(
        {
            "layer": grid.layers,
            "backend": grid.backends,
            "threads": [check_threads(count) for count in grid.threads],
            "batch": grid.batches,
            "seq_len": grid.seq_lens,
        }
    )
    for layer in grid.layers:
        for backend in grid.backends:
            if backend.backward and kind_of(layer).cached:
                raise ValueError(f"{layer} has no backward pass: leave out --backward")
            _check(subject, backend, kind_of(layer), max(grid.seq_lens))

    cells = []
    for point in every_point:
        kind, backend, threads = kind_of(point["layer"]), point["backend"], point.pop("threads")
        call = Call(kind, point["batch"], point["seq_len"], grid.memory_len or point["seq_len"])
        parameters = point | {"backend": backend.name}
        if grid.memory_len:
            parameters["memory_len"] = grid.memory_len
        make = partial(subject.workload, backend, call)
        cells.append(Cell(parameters, threads, make, subject.needed_bytes(backend, call)))
    return cells


def _check(subject: Subject, backend: Backend, kind: Kind, seq_len: int) -> None:
    try:
        subject.check(backend, kind, seq_len)
    except RuntimeError as error:  # no compiler, or no kernel for this dtype
        remedy = "it needs a C++ compiler, and Triton on CUDA" if backend.is_compiled else None
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"{backend.name} cannot run this layer in {backend.dtype}: "
            f"{remedy or 'try another back end or dtype'} ({cause})"
        ) from error
