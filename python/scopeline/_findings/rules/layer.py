"""One layer is far slower than its like."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._native import format_duration


@dataclass
class _Layer:
    name: str
    type: str = ""
    calls: int = 0
    time: float = 0  # forward and backward, as is the next
    self_time: float = 0
    parts: int = 0  # the modules in it

    @property
    def each(self) -> float:
        return self.time / self.calls

    @property
    def self_each(self) -> float:
        return self.self_time / self.calls


Outlier = tuple[_Layer, float, int]  # its time beyond the usual, and how many it is compared with


def find(job: Job) -> Iterator[Finding]:
    layers = _layers_of(job) if job.steps else []
    outliers = [one for one in (*_in_lists(layers), *_in_classes(layers)) if job.matters(one[1])]
    named: list[str] = []
    # A slow layer makes those around it slow too: the innermost that explains it is named.
    for layer, cost, others in sorted(outliers, key=lambda one: (-len(one[0].name), -one[1])):
        around = (more for one, more, _ in outliers if layer.name.startswith(f"{one.name}."))
        is_explained = any(f"{name}.".startswith(f"{layer.name}.") for name in named)
        if is_explained or cost < 0.6 * max(around, default=0):
            continue
        named.append(layer.name)
        each, usual = (format_duration(one / job.steps) for one in (layer.time, layer.time - cost))
        text = (
            f"Layer: {layer.name} ({layer.type}) takes {each} a step, where {usual} would match "
            f"the {others:,} like it. The difference is {job.share(cost)}."
        )
        remedy = "Compare its sizes, dtype, hooks and code with theirs." + job.without(cost)
        yield job.finding("layer", layer.name, cost, text, remedy)


def _layers_of(job: Job) -> list[_Layer]:
    layers: dict[str, _Layer] = {}
    for scope in job.main.walk():
        if scope.phase not in ("forward", "backward") or not scope.type:
            continue
        chain = [one for one in scope.ancestry() if one.role in ("module", "backward") and one.type]
        if not chain or chain[-1] is not scope:
            continue
        time = scope.self_time
        if job.gpu_idle is not None:  # the host's times are then only those of launches
            time = max((scope.gpu or 0) - sum(child.gpu or 0 for child in scope.children), 0)
        name = ""
        for link in chain:
            name += "." * bool(name) + link.name
            layer = layers.setdefault(name, _Layer(name, link.type))
            layer.time += time
            layer.parts += link is not scope and scope.role == "module"
        layer.self_time += time
        layer.calls += scope.calls * (scope.role == "module")
    return [layer for layer in layers.values() if layer.calls and layer.time]


def _in_lists(layers: list[_Layer]) -> Iterator[Outlier]:
    """Among layers of one class and build whose names differ in one number."""
    lists: dict[Hashable, dict[int, _Layer]] = defaultdict(dict)
    for layer in layers:
        for number in re.finditer(r"[0-9]{1,9}", layer.name):
            around = layer.name[: number.start()], layer.name[number.end() :]
            lists[around, layer.type, layer.parts][int(number[0])] = layer
    for members in (one for one in lists.values() if len(one) > 1):
        at, slowest = max(members.items(), key=lambda item: item[1].each)
        rest = [layer.each for layer in members.values() if layer is not slowest]
        if slowest.each >= _ratio_needed(slowest, rest, at in (min(members), max(members))) * max(
            rest
        ):
            yield slowest, (slowest.each - median(rest)) * slowest.calls, len(rest)


def _ratio_needed(layer: _Layer, rest: list[float], is_at_an_end: bool) -> float:
    """The more others agree, the less likely it is that it differs by design."""
    agreeing = len(rest) if max(rest) <= 1.3 * min(rest) else 0
    if not layer.parts and layer.name.rpartition(".")[2].isdigit():  # one of a Sequential
        return 1.5 if agreeing >= 3 and not is_at_an_end else float("inf")
    if agreeing >= 3:
        return 1.25
    return 4 if agreeing < 2 else 2 if is_at_an_end else 1.5


def _in_classes(layers: Iterable[_Layer]) -> Iterator[Outlier]:
    """Blocks of one class may differ in size, but then so do the layers in them."""
    classes = defaultdict(list)
    for layer in layers:
        if layer.parts and "." in layer.name:
            classes[layer.type].append(layer)
    for members in (one for one in classes.values() if len(one) > 1):
        *rest, slowest = sorted(members, key=lambda layer: layer.self_each)
        own_share = max(layer.self_time / layer.time for layer in rest)
        is_disproportionate = slowest.self_time / slowest.time >= min(2 * own_share, 0.9)
        if slowest.self_each >= 3 * rest[-1].self_each and is_disproportionate:
            usual = median(layer.self_each for layer in rest)
            yield slowest, (slowest.self_each - usual) * slowest.calls, len(rest)
