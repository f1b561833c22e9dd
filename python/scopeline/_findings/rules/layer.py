"""One layer is far slower than its like."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from scopeline._findings.avoidable import avoidable_samples
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.scope_tree import Scope
from scopeline._native import format_duration


@dataclass
class _Layer:
    name: str
    type: str = ""
    calls: int = 0
    time: float = 0  # forward and backward, as is the next
    self_time: float = 0
    parts: int = 0  # the modules in it
    parameters: float = 0  # 0 if that is not known

    @property
    def each(self) -> float:
        return self.time / self.calls

    @property
    def self_each(self) -> float:
        return self.self_time / self.calls


Outlier = tuple[_Layer, float, int]  # its time beyond the usual, and how many it is compared with


def find(job: Job) -> Iterator[Finding]:
    layers = _layers_of(job) if job.steps else []
    outliers = [one for one in _outliers(layers) if job.matters(one[1])]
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
        inside = (
            one
            for one in avoidable_samples(job)
            if f"{name_of(one.scope)}.".startswith(f"{layer.name}.")
        )
        if (place := job.loop.place_of(list(inside), 0.8)) and place.time > cost / 2:
            text += f" It is spent in {place.where}."
        remedy = "Compare its sizes, dtype, hooks and code with theirs." + job.without(cost)
        yield job.finding("layer", layer.name, cost, text, remedy)


def name_of(scope: Scope) -> str:
    """Of the layer that it lies in."""
    return ".".join(one.name for one in _modules_around(scope))


def _modules_around(scope: Scope) -> list[Scope]:
    return [one for one in scope.ancestry() if one.role in ("module", "backward") and one.type]


def _layers_of(job: Job) -> list[_Layer]:
    layers: dict[str, _Layer] = {}
    sizes = {name.replace("/", "."): count for name, count in job.parameters.items()}
    for scope in job.main.walk():
        if scope.phase not in ("forward", "backward") or not scope.type:
            continue
        chain = _modules_around(scope)
        if not chain or chain[-1] is not scope:
            continue
        time = scope.self_time
        if job.gpu_idle is not None:  # the host's times are then only those of launches
            time = max((scope.gpu or 0) - sum(child.gpu or 0 for child in scope.children), 0)
        name = ""
        for link in chain:
            name += "." * bool(name) + link.name
            layer = layers.setdefault(name, _Layer(name, link.type, parameters=sizes.get(name, 0)))
            layer.time += time
            layer.parts += link is not scope and scope.role == "module"
        layer.self_time += time
        layer.calls += scope.calls * (scope.role == "module")
    return [layer for layer in layers.values() if layer.calls and layer.time]


def _outliers(layers: list[_Layer]) -> Iterator[Outlier]:
    yield from _in_classes(layers)
    alike: dict[Hashable, list[_Layer]] = defaultdict(list)
    lists: dict[Hashable, dict[int, _Layer]] = defaultdict(dict)
    for layer in (one for one in layers if one.parameters):
        # A layer that is in no repeated block may have an input of any size.
        if layer.parts or re.search(r"[0-9]\.", layer.name.partition(".")[2]):
            alike[layer.name.partition(".")[0], layer.type, layer.parts, layer.parameters].append(
                layer
            )
        for number in re.finditer(r"[0-9]{1,9}", layer.name):
            around = layer.name[: number.start()], layer.name[number.end() :]
            lists[around, layer.type][int(number[0])] = layer
    for members in alike.values():
        yield from _slowest_of(members, fewest_others=1 if members[0].parts else 2)
    # It may be larger than the rest of its list. The first and the last often are by design.
    for by_number in lists.values():
        at, slowest = max(by_number.items(), key=lambda item: item[1].each)
        is_at_an_end = at in (min(by_number), max(by_number))
        others = {one.parameters for one in by_number.values() if one is not slowest}
        if len(others) == 1 and (slowest.parts or not is_at_an_end):
            yield from _slowest_of(
                by_number.values(), 3 if is_at_an_end or not slowest.parts else 2
            )


def _slowest_of(members: Iterable[_Layer], fewest_others: int) -> Iterator[Outlier]:
    """The more others agree, the less likely it is that it differs by design."""
    *others, slowest = sorted(members, key=lambda layer: layer.each)
    if len(others) < fewest_others:
        return
    rest = [layer.each for layer in others]
    agreeing = len(rest) if rest[-1] <= 1.4 * rest[0] else 0
    if slowest.each >= {0: 5, 1: 2, 2: 1.4}.get(agreeing, 1.25) * rest[-1]:
        yield slowest, (slowest.each - median(rest)) * slowest.calls, len(rest)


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
