"""A layer with what its passes computed and what it holds."""

from typing import Any, NamedTuple

from scopeline._model.records import Layer, Pass
from scopeline._model.tensors import STATE, TENSORS
from scopeline._model.work import (
    BANDWIDTH,
    BYTES,
    FLOPS,
    Peaks,
    Work,
    grouped,
    kind_of_work,
    work_of,
)


class MeasuredPass(NamedTuple):
    calls: int
    total_ns: int
    self_ns: int
    flops: int | None
    bytes: int | None


class Held(NamedTuple):
    """In bytes. The last two are the most of any one call."""

    parameters: int
    gradients: int
    optimizer_state: int
    saved: int | None
    peak: int

    @property
    def total(self) -> int:
        return sum(one or 0 for one in self)


class MeasuredLayer:
    """It has the fields of a Layer too."""

    def __init__(self, layer: Layer, peaks: Peaks) -> None:
        self._layer = layer
        self.forward, self.backward, self.recompute = (
            one and self._measured(one) for one in (layer.forward, layer.backward, layer.recompute)
        )
        self.work = self._work_of(passes_of(layer), peaks)
        self.memory = _held_by(layer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layer, name)

    def _measured(self, one: Pass) -> MeasuredPass:
        work = self._work_of([one], {})
        return MeasuredPass(
            one.calls, one.total_ns, one.self_ns, *(work[:2] if work else (None, None))
        )

    def _work_of(self, passes: list[Pass], peaks: Peaks) -> Work | None:
        time = sum(one.self_ns if self.kind == "class" else one.total_ns for one in passes)
        figures = grouped(figure for one in passes for figure in one.figures)
        return work_of(figures, time, peaks, self.timed_on)


def passes_of(layer: Layer) -> list[Pass]:
    return [one for one in (layer.forward, layer.backward, layer.recompute) if one]


def kinds_of_work(layers: list[Layer]) -> set[str]:
    figures = grouped(
        figure for layer in layers for one in passes_of(layer) for figure in one.figures
    )
    return {*figures[FLOPS], *(kind_of_work(BANDWIDTH, device) for device in figures[BYTES])}


def _held_by(layer: Layer) -> Held | None:
    every = [grouped(one.figures)[TENSORS] for one in passes_of(layer)]
    if layer.kind != "layer" or not any(every):
        return None
    is_known = any("saved" in one for one in every)
    held = Held(*(round(max(one[name] for one in every)) for name in (*STATE, "saved", "peak")))
    return held if is_known else held._replace(saved=None)
