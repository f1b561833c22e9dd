"""The process's memory, or a device's tensors, grow with every step."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scopeline._findings.growth import growth_of, steady_rate
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.records import DeviceTensors, Resources, TensorGroup
from scopeline._model.tensors import ACTIVATIONS, CAPACITY, ROOM, place_of
from scopeline._model.work import grouped

_LEAST_BYTES, _LEAST_SHARE = 16e6, 0.02
_LEAST_TENSOR_BYTES = 4e6  # these are exact
_PASSES, _BETWEEN = ("forward", "backward", "optimizer"), ("after forward", "after backward")
_MODEL = "forward or backward"
_TOGETHER = dict.fromkeys(_PASSES + _BETWEEN, _MODEL) | {"after data": "data"}
_KEEP_LESS = (
    "Look for a list or cache that keeps something of each step. Keep loss.item(), not loss."
)
_DROP_GRAPHS = (
    "A loss or an output of each step is kept with its graph. Keep loss.item() or .detach(), and "
    "evaluate under torch.no_grad()."
)


class _Pile(NamedTuple):
    resources: Resources
    tensors: DeviceTensors
    rate: float


def find(job: Job) -> Iterator[Finding]:
    if not job.steps:
        return
    periods = job.series[0].periods
    points = [(one.last_step, one.resident_bytes) for one in periods if one.resident_bytes]
    rate = steady_rate(points, _LEAST_BYTES, _LEAST_SHARE)
    piles = [pile for pile in _piles(job) if pile.rate]
    for pile in piles:
        yield _of_tensors(job, pile)
    if not rate or any(one.tensors.device == "cpu" and one.rate >= rate / 2 for one in piles):
        return
    text = f"Memory grows by {_pace(job, rate)}, and is now {points[-1][1] / 1e9:,.2f} GB."
    if where := _phase_of_growth(job, rate):
        text += f" It grows {where if where.startswith('after') else f'in {where}'}."
    rooms = (grouped(one.figures)[ROOM].get("cpu") for one in job.resources)
    text += _end(job, rate, min((one for one in rooms if one is not None), default=None))
    yield job.finding("memory_growth", where or "memory", None, text, _KEEP_LESS)


def _piles(job: Job) -> Iterator[_Pile]:
    for resources in job.resources:
        for tensors in resources.tensors:
            totals = map(sum, zip(*(one.history for one in tensors.growing), strict=True))
            points = list(zip(tensors.history_steps, totals, strict=False))
            yield _Pile(resources, tensors, steady_rate(points, _LEAST_TENSOR_BYTES))


def _of_tensors(job: Job, pile: _Pile) -> Finding:
    resources, tensors, rate = pile
    figures, device = grouped(resources.figures), tensors.device
    room: float | None = figures[ROOM].get(device)
    if device in figures[CAPACITY] and tensors.peak:
        room = max(figures[CAPACITY][device] - tensors.peak.bytes, 0)
    grown = sum(map(_growth_of, tensors.growing))
    are_graphs = (
        sum(_growth_of(one) for one in tensors.growing if one.kind == ACTIVATIONS) >= grown / 2
    )
    named = [
        one for one in tensors.growing if place_of(one) and (one.kind == ACTIVATIONS) == are_graphs
    ]
    # A graph is spread over many layers, and the largest tells which model's it is.
    places = named[:1] if are_graphs else [one for one in named[:3] if _growth_of(one) >= grown / 5]
    text = f"Tensors on {device} pile up by {_pace(job, rate)}."
    if places and are_graphs:
        text += (
            f" They are saved for a backward pass that never comes, most by {place_of(places[0])}."
        )
    elif places:
        text += f" They are made in {' and '.join(map(place_of, places))}."
    where = place_of(places[0]) if places else "memory"
    remedy = _DROP_GRAPHS if are_graphs else _KEEP_LESS
    return job.finding("memory_growth", where, None, text + _end(job, rate, room), remedy)


def _growth_of(group: TensorGroup) -> int:
    return growth_of(group.history)


def _pace(job: Job, rate: float) -> str:
    hourly = rate * job.steps / job.time * 3600e9
    return f"{rate / 1e6:,.3g} MB a step, or {hourly / 1e9:,.1f} GB an hour"


def _end(job: Job, rate: float, room: float | None) -> str:
    if room is None:
        return ""
    steps = float(f"{room / rate:.2g}")
    minutes = steps * job.time / job.steps / 60e9
    units = ("days", 1440), ("hours", 60), ("minutes", 1), ("seconds", 1 / 60)
    unit, length = next((one for one in units if minutes >= 2 * one[1]), units[-1])
    time = f"{minutes / length:,.0f} {unit}"
    return f" At that rate memory runs out in about {steps:,.0f} steps, or {time}."


def _phase_of_growth(job: Job, rate: float) -> str | None:
    """One phase frees what another allocates, so those count only together."""
    net: Counter[str] = Counter()
    for scope in job.main.walk():
        net.update(scope.figures.get("_growth", {}))
    whole = net.pop("steps", 0) * rate
    heap = {name[5:]: net.pop(name) for name in list(net) if name.startswith("heap ")}
    grown = heap if sum(heap.values()) >= whole / 2 else net
    groups: Counter[str] = Counter()
    for name, size in grown.items():
        groups[_TOGETHER.get(name, name)] += size
    if not whole or not (most := groups.most_common(1)) or most[0][1] < 0.6 * whole:
        return None
    # Between the passes, it may be one stretch alone.
    passes = sum(grown.get(name, 0) for name in _PASSES)
    alone = [name for name in _BETWEEN if grown.get(name, 0) >= 0.6 * whole > 3 * abs(passes)]
    return alone[0] if most[0][0] == _MODEL and len(alone) == 1 else most[0][0]
