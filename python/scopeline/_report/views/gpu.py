"""How busy each GPU was, and with what."""

from scopeline._model.selection import gpu_rows, has_kernels, make_query, select
from scopeline._model.table import Cells, Table
from scopeline._native import DEFAULT_TOP, ProfileData, lay_out
from scopeline._report.formatting import brief
from scopeline._report.views.figures import Line, figure, label, share_line, with_paragraphs
from scopeline._report.views.one_time import TIME_COLUMNS, largest_first, times_of, with_shares
from scopeline._report.views.request import Request
from scopeline._report.views.top import top_rows
from scopeline._report.views.view import View

# As ProfileData.devices() has them, each with its heading.
_USAGE = {
    "busy_ns": "busy",
    "idle_ns": "idle",
    "communication_ns": "comm",
    "exposed_communication_ns": "exposed",
    "summed_ns": "summed",
}
_COLUMNS = {
    **{"kind": str, "name": str, "rank": int, "thread": int},
    **TIME_COLUMNS,
    "percent": float,
    **dict.fromkeys(_USAGE, int),
}
_LEGEND = (
    "idle: between a device's first and last work. comm: in collectives, part of busy. "
    "exposed: comm with no other work beside it. summed: busy, added over streams."
)
_NO_GPU_TIME = (
    'No GPU time was measured. Record scopes with device="cuda", or trace with the GPU\'s '
    "activity included."
)


def gpu_table(data: ProfileData, request: Request) -> Table:
    blank = dict.fromkeys(_COLUMNS)
    return Table(_COLUMNS, (blank | row for row in _devices(data) + _work(data, request)))


def gpu(data: ProfileData, request: Request) -> str:
    devices, (work, notes) = _devices(data), top_rows(_work(data, request), request)
    blocks = []
    if devices:
        heading = ["device", *_USAGE.values(), "% busy"]
        blocks.append(lay_out(heading, [_line(row, *_USAGE) for row in devices], request.style))
    if work:
        heading = [work[0]["kind"], "calls", "total", "mean", "max", "% GPU"]
        if request.style.terminal:
            work = [row | {"name": brief(row["name"])} for row in work]
        lines = [_line(row, "calls", "total_ns", "mean_ns", "max_ns") for row in work]
        blocks.append(lay_out(heading, lines, request.style))
    else:
        notes.append("No GPU work matches." if gpu_rows(data, "name") else _NO_GPU_TIME)
    if devices:
        notes.append(_LEGEND)
    return with_paragraphs(blocks, notes + _coverage_notes(data), data, request)


def _devices(data: ProfileData) -> list[Cells]:
    rows = []
    for rank, device, busy, idle, *others in data.devices():
        rows.append(
            {
                "kind": "device",
                "name": f"GPU {device}" if rank is None else f"rank {rank}, GPU {device}",
                "rank": rank,
                "thread": None,
                "percent": 100 * busy / (busy + idle or 1),
                **dict(zip(_USAGE, (busy, idle, *others), strict=True)),
            }
        )
    return rows


def _work(data: ProfileData, request: Request) -> list[Cells]:
    """Kernels where the source has them, and else, or if asked, the scopes that queued work."""
    device = request.device or ("gpu" if has_kernels(data) else "cpu")
    query = make_query(
        "name",
        None,
        threads=bool(request.threads),
        match=request.match,
        category=request.category,
        device=device,
    )
    whole = sum(times_of(row)["self_ns"] for row in gpu_rows(data, "name"))
    kind = "kernel" if device == "gpu" else "scope"
    rows = [
        {"kind": kind, "name": row.name, "rank": row.rank, "thread": row.thread, **times_of(row)}
        for row in select(data, query)
        if device == "gpu" or row.gpu
    ]
    return largest_first(with_shares(rows, whole), request.sort)


def _line(row: Cells, *keys: str) -> Line:
    cells = [figure(key, row[key]) for key in keys]
    return share_line(label(row, row["name"]), cells, row["percent"])


def _coverage_notes(data: ProfileData) -> list[str]:
    if has_kernels(data) or not gpu_rows(data, "name"):
        return []
    if not data.devices():
        return ["Busy and idle times need events, and this recording kept none from the GPU."]
    notes = ["Busy is the time inside scopes on a stream, which includes gaps between kernels."]
    if data.dropped.get("events"):
        notes.append("Older events had left the buffer, so a device's times cover the latest only.")
    return notes


VIEWS = {"gpu": View(gpu, gpu_table, DEFAULT_TOP)}
