"""The process's memory grows with every step."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from scopeline._findings.job import Job
from scopeline._model.finding import Finding

_FEWEST_POINTS, _PARTS = 8, 4
_LEAST_BYTES, _LEAST_SHARE = 16e6, 0.02
_PASSES, _BETWEEN = ("forward", "backward", "optimizer"), ("after forward", "after backward")
_MODEL = "forward or backward"
_TOGETHER = dict.fromkeys(_PASSES + _BETWEEN, _MODEL) | {"after data": "data"}


def find(job: Job) -> Iterator[Finding]:
    periods = job.series[0].periods if job.series else []
    points = [(one.last_step, one.resident_bytes) for one in periods if one.resident_bytes]
    points = points[len(points) // 4 :]  # allocators and caches fill up first
    if len(points) < _FEWEST_POINTS:
        return
    size = len(points) / _PARTS
    # The floor of each part: a peak comes and goes, and a leak stays.
    floors = [
        min(points[round(at * size) : round((at + 1) * size)], key=lambda point: point[1])
        for at in range(_PARTS)
    ]
    rises = [later[1] - earlier[1] for earlier, later in pairwise(floors)]
    growth, steps = sum(rises), floors[-1][0] - floors[0][0]
    is_steady = min(rises) >= growth / len(rises) / 2
    if not is_steady or growth < max(_LEAST_BYTES, _LEAST_SHARE * floors[0][1]) or steps <= 0:
        return
    rate = growth / steps
    hourly = rate * job.steps / job.time * 3600e9
    text = (
        f"Memory grows by {rate / 1e6:,.3g} MB a step, or {hourly / 1e9:,.1f} GB an hour, and is "
        f"now {points[-1][1] / 1e9:,.2f} GB."
    )
    where = _phase_of_growth(job, rate)
    if where:
        text += f" It grows {where if where.startswith('after') else f'in {where}'}."
    remedy = (
        "Look for a list or cache that keeps something of each step. Keep loss.item(), not loss."
    )
    yield job.finding("memory_growth", where or "memory", None, text, remedy)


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
