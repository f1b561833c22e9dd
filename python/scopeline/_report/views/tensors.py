"""What fills each device: by layer, at the peak, and when memory ran out."""

from collections import Counter
from typing import NamedTuple

from scopeline._model.records import DeviceTensors, Resources, TensorLevel
from scopeline._model.table import Table, table_of
from scopeline._model.tensors import place_of
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import path, size, text
from scopeline._report.section import Column, Section
from scopeline._report.views.layers import layer_label, matching_layers
from scopeline._report.views.request import Request, view_of

_MOST_GROUPS = 12
_NO_TENSORS = (
    "No tensor was followed. Record a PyTorch program with Profiler(memory=True) or scopeline run "
    "--memory."
)
_KINDS = (
    "A storage counts once. Activations are saved for backward; other is temporaries, inputs and "
    "whatever the program keeps; earlier was on a GPU before the recording."
)


class Alive(NamedTuple):
    """Tensors of one kind from one place, at one moment."""

    rank: int | None
    device: str
    moment: str  # peak, latest or failure
    step: int | None
    kind: str
    path: str | None
    line: str | None
    bytes: int
    percent: float
    place: str


class Followed(NamedTuple):
    resources: Resources
    tensors: DeviceTensors
    peak: TensorLevel

    @property
    def title(self) -> str:
        rank = self.resources.rank
        return printable(self.tensors.device) + ("" if rank is None else f" of rank {rank}")

    def alive(self, moment: str) -> list[Alive]:
        if (level := getattr(self.tensors, moment)) is None:
            return []
        return [
            Alive(
                *(self.resources.rank, self.tensors.device, moment, level.step),
                *(one.kind, one.path or None, one.line or None, one.bytes),
                100 * one.bytes / max(level.bytes, 1),
                "(smaller places)" if one.is_rest else place_of(one) or "(outside scopes)",
            )
            for one in sorted(level.groups, key=lambda one: -one.bytes)
        ]


def followed_devices(data: ProfileData) -> list[Followed]:
    """One that ran out comes first, then GPUs, and then the fullest."""
    every = [
        Followed(one, device, device.peak)
        for one in data.resources()
        for device in one.tensors
        if device.peak and (device.peak.bytes > 0 or device.failure)
    ]
    return sorted(
        every,
        key=lambda one: (not one.tensors.failure, one.tensors.device == "cpu", -one.peak.bytes),
    )


def overview(data: ProfileData) -> list[str]:
    """Of the device that matters most."""
    if not (every := followed_devices(data)):
        return []
    return [line for _, line in _moments(data, every[0], len(every))]


def _moments(data: ProfileData, one: Followed, devices: int) -> list[tuple[str, str]]:
    device, found = one.tensors, []
    if failure := device.failure:
        again = f" That was the last of {device.failures:,} failures." * (device.failures > 1)
        lead = f"An allocation of {size(device.refused_bytes)} failed on {one.title}"
        found.append(("failure", f"{lead}{_when(failure)}.{again} Tensors held {_parts(failure)}."))
    elif device.latest and data.processes()[one.resources.process].incomplete:
        scopes = data.open_scopes()
        own = (
            scope for scope in scopes if scope.process == one.resources.process and scope.innermost
        )
        inside = next((f", in {printable(scope.path)}" for scope in own if scope.is_main), "")
        lead = f"At the last checkpoint{_when(device.latest)}{inside}"
        found.append(("latest", f"{lead}, tensors on {one.title} held {_parts(device.latest)}."))
    fullest = ", the fullest device," * (devices > 1 and not failure and device.device != "cpu")
    lead = f"Tensors on {one.title}{fullest} peaked{_when(one.peak).removeprefix(',')}"
    return [*found, ("peak", f"{lead} at {_parts(one.peak)}.")]


def _when(level: TensorLevel) -> str:
    step = "" if level.step is None else f" in step {level.step:,}"
    return step + (f", in {printable(place)}" if (place := place_of(level)) else "")


def _parts(level: TensorLevel) -> str:
    kinds: Counter[str] = Counter()
    for group in level.groups:
        kinds[group.kind] += group.bytes
    parts = ", ".join(f"{printable(kind)} {size(held)}" for kind, held in kinds.most_common())
    return size(level.bytes) + f": {parts}" * bool(parts)


def tensor_sections(data: ProfileData, request: Request) -> list[Section]:
    if not (every := followed_devices(data)):
        return []
    brief = request._replace(top=request.top and min(request.top, _MOST_GROUPS))
    sections = []
    for moment, lead in _moments(data, every[0], len(every)):
        alive = [one for one in every[0].alive(moment) if request.match in one.place]
        rows, omitted = brief.largest(alive, lambda row: row.bytes, "places")
        columns = [
            Column("alive then", "place", path),
            Column("kind", "kind", text),
            Column("bytes", "bytes", size),
            Column("share", "percent"),
        ]
        sections.append(Section(moment, columns, rows, omitted=omitted, lead=lead, caption=_KINDS))
    if len(every) > 1:
        devices, omitted = request.largest(every, lambda row: row.peak.bytes, "ranks")
        columns = [
            Column("device", "title", text),
            Column("peak", "peak.bytes", size),
            Column("in step", "peak.step"),
            Column("latest", "tensors.latest.bytes", size),
        ]
        most = max(one.peak.bytes for one in every) or 1
        sections.append(
            Section("tensors", columns, devices, lambda row: row.peak.bytes / most, omitted)
        )
    return [*sections, _by_layer(data, request)]


def _by_layer(data: ProfileData, request: Request) -> Section:
    every = [row for row in matching_layers(data, request._replace(device="cpu")) if row.memory]
    rows, omitted = request.largest(every, lambda row: row.memory.total, "layers")
    columns = [
        Column("memory of layer", layer_label, path),
        Column("parameters", "memory.parameters", size, legend="with buffers."),
        Column("gradients", "memory.gradients", size),
        Column("optimizer", "memory.optimizer_state", size),
        Column("saved", "memory.saved", size, legend="what one call leaves for backward."),
        Column("peak", "memory.peak", size, legend="the most that one call took above its entry."),
    ]
    most = max((row.memory.total for row in rows if row.memory), default=0) or 1
    caption = "A layer's bytes include those of the layers that it calls, in the fullest rank."
    return Section(
        "held", columns, rows, lambda row: row.memory.total / most, omitted, caption=caption
    )


def tensors(data: ProfileData, request: Request) -> list[Section]:
    return tensor_sections(data, request) or [Section("tensors", notes=[_NO_TENSORS])]


def tensors_table(data: ProfileData, request: Request) -> Table:
    every = (
        one.alive(at) for one in followed_devices(data) for at in ("peak", "latest", "failure")
    )
    rows = [row for alive in every for row in alive if request.match in row.place]
    return table_of(rows, " ".join(Alive._fields[:-1]))


VIEWS = {"tensors": view_of(tensors, tensors_table, takes="")}
