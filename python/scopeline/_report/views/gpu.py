"""How busy each GPU was, with what, and why it was idle."""

from types import SimpleNamespace
from typing import NamedTuple

from scopeline._model.idle import cause_and_place
from scopeline._model.kernel_names import short_names
from scopeline._model.selection import gpu_rows, has_kernels, select
from scopeline._model.table import Table, fields_of, table_of
from scopeline._model.timed import TIME_KEYS, Timed, timed, with_shares
from scopeline._native import ProfileData
from scopeline._report.formatting import label, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_KEYS = (
    f"kind name rank thread {TIME_KEYS} percent "
    "busy_ns idle_ns communication_ns exposed_communication_ns summed_ns in_scopes_ns start_ns"
)
_MOST_CAUSES, _MOST_GAPS = 5, 3
_GAPS = (
    "Time in scopes is stream time, which includes gaps between kernels. How busy the device was "
    "is not known: record with kernels=True."
)
_LATEST_ONLY = "Older events had left the buffer, so a device's times cover the latest only."
_NO_EVENTS = "A device's times need events, and this recording kept none from the GPU."
_NO_GPU_TIME = (
    'No GPU time was measured. Record scopes with device="cuda" or kernels=True, or trace with the '
    "GPU's activity included."
)
_COMMUNICATION = "in collectives, or - if none was recognised by its name."


class Idle(NamedTuple):
    kind: str  # "idle" for all gaps of one cause and place, or "gap"
    name: str
    rank: int | None
    device_name: str
    calls: int
    total_ns: int
    max_ns: int
    start_ns: int  # of the longest
    percent: float  # of the device's idle time


def gpu_table(data: ProfileData, request: Request) -> Table:
    usage: list[object] = list(data.devices())
    if not has_kernels(data):
        unknown = {"busy_ns": None, "idle_ns": None}
        usage = [
            SimpleNamespace(**fields_of(one) | unknown, in_scopes_ns=one.busy_ns)
            for one in data.devices()
        ]
    idle = [*_idle(data, "idle"), *_idle(data, "gap")]
    return table_of([*usage, *_work(data, request), *idle], _KEYS)


def gpu(data: ProfileData, request: Request) -> list[Section]:
    usage = devices(data)
    rows, omitted = request.largest(_work(data, request))
    every = gpu_rows(data, "name")
    if not rows:
        omitted = ["No GPU work matches." if every else _NO_GPU_TIME]
    kind = rows[0].kind if rows else ""
    short = short_names(row.name for row in every) if kind == "kernel" else {}
    columns = [
        Column(str(kind), lambda row: label(row, short.get(row.name, row.name)), text),
        Column("calls", "calls"),
        *(Column(time, f"{time}_ns") for time in ("total", "mean", "max")),
        Column("% GPU", "percent"),
    ]
    lacks_events = bool(every) and not usage.rows and not has_kernels(data)
    work = Section("work", columns, rows, omitted=omitted, notes=[_NO_EVENTS] * lacks_events)
    return [usage, work, *idle_sections(data)]


def devices(data: ProfileData) -> Section:
    rows, are_kernels = data.devices(), has_kernels(data)
    is_partial = "events" in data.dropped and (not are_kernels or bool(data.processes()))
    busy, idle = ("busy", "idle") if are_kernels else ("in scopes", "outside")
    columns = [
        Column("device", "name", text),
        Column(busy, "busy_ns", caveat=_GAPS * (not are_kernels)),
        Column(idle, "idle_ns", legend="between a device's first and last work."),
        Column("comm", "communication_ns", legend=_COMMUNICATION),
        Column("exposed", "exposed_communication_ns", legend="comm with no other work beside it."),
        Column("summed", "summed_ns", legend=f"{busy}, added over streams."),
        Column(f"% {busy}", "percent", caveat=_LATEST_ONLY * is_partial),
    ]
    return Section("devices", columns, rows)


def idle_sections(data: ProfileData) -> list[Section]:
    several = len(data.devices()) > 1

    def name(row: Idle) -> str:
        return f"{row.device_name}: " * several + row.name

    share = Column("% idle", "percent", legend="of the device's idle time.")
    causes = [Column("why idle", name, text), Column("gaps", "calls"), Column("total", "total_ns")]
    gaps = [
        Column("longest gaps", name, text),
        Column("began at", "start_ns", lambda start: f"{start / 1e9:.6f}s"),
        Column("took", "total_ns"),
    ]
    return [
        Section("idle", [*causes, share], _idle(data, "idle")[:_MOST_CAUSES]),
        Section("gaps", [*gaps, share], _idle(data, "gap")[:_MOST_GAPS]),
    ]


def _idle(data: ProfileData, kind: str) -> list[Idle]:
    rows = [
        Idle(
            *(kind, cause_and_place(one), device.rank, device.name),
            *(one.gaps, one.time_ns, one.longest_ns, one.start_ns),
            100 * one.time_ns / max(device.idle_ns, 1),
        )
        for device in data.devices()
        if any(one.cause != "unknown" for one in device.causes) or kind == "gap"
        for one in (device.causes if kind == "idle" else device.longest_gaps)
    ]
    return sorted(rows, key=lambda row: -row.total_ns)


def _work(data: ProfileData, request: Request) -> list[Timed]:
    """Kernels where the source has them, and else, or if asked, the scopes that queued work."""
    device = request.device or ("gpu" if has_kernels(data) else "cpu")
    rows = [
        timed(row)._replace(kind="kernel" if device == "gpu" else "scope", device=None)
        for row in select(data, request._replace(sort=None, device=device).query("name"))
        if device == "gpu" or row.gpu
    ]
    whole = sum((row.gpu or row).self_ns for row in gpu_rows(data, "name"))
    return request.sorted(with_shares(rows, whole))


VIEWS = {"gpu": view_of(gpu, gpu_table)}
