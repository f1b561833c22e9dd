"""How busy each GPU was, and with what."""

from scopeline._model.selection import gpu_rows, has_kernels, select
from scopeline._model.table import Table, table_of
from scopeline._model.timed import TIME_KEYS, Timed, timed, with_shares
from scopeline._native import ProfileData
from scopeline._report.formatting import brief, label, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_KEYS = (
    f"kind name rank thread {TIME_KEYS} percent "
    "busy_ns idle_ns communication_ns exposed_communication_ns summed_ns"
)
_GAPS = "Busy is the time inside scopes on a stream, which includes gaps between kernels."
_LATEST_ONLY = "Older events had left the buffer, so a device's times cover the latest only."
_NO_EVENTS = "Busy and idle times need events, and this recording kept none from the GPU."
_NO_GPU_TIME = (
    'No GPU time was measured. Record scopes with device="cuda", or trace with the GPU\'s '
    "activity included."
)


def gpu_table(data: ProfileData, request: Request) -> Table:
    return table_of([*data.devices(), *_work(data, request)], _KEYS)


def gpu(data: ProfileData, request: Request) -> list[Section]:
    usage = devices(data)
    rows, omitted = request.largest(_work(data, request))
    is_measured = bool(gpu_rows(data, "name"))
    if not rows:
        omitted = ["No GPU work matches." if is_measured else _NO_GPU_TIME]
    kind = rows[0].kind if rows else ""
    name_of = brief if request.style.terminal else str
    columns = [
        Column(str(kind), lambda row: label(row, name_of(row.name)), text),
        Column("calls", "calls"),
        *(Column(time, f"{time}_ns") for time in ("total", "mean", "max")),
        Column("% GPU", "percent"),
    ]
    lacks_events = is_measured and not usage.rows and not has_kernels(data)
    work = Section("work", columns, rows, omitted=omitted, notes=[_NO_EVENTS] * lacks_events)
    return [usage, work]


def devices(data: ProfileData) -> Section:
    rows = data.devices()
    is_from_scopes = bool(rows) and not has_kernels(data) and bool(gpu_rows(data, "name"))
    is_partial = is_from_scopes and "events" in data.dropped
    columns = [
        Column("device", "name", text),
        Column("busy", "busy_ns", caveat=_GAPS * is_from_scopes),
        Column("idle", "idle_ns", legend="between a device's first and last work."),
        Column("comm", "communication_ns", legend="in collectives, part of busy."),
        Column("exposed", "exposed_communication_ns", legend="comm with no other work beside it."),
        Column("summed", "summed_ns", legend="busy, added over streams."),
        Column("% busy", "percent", caveat=_LATEST_ONLY * is_partial),
    ]
    return Section("devices", columns, rows)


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
