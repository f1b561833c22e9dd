"""The layout of PaddlePaddle's fluid profiler."""

from scopeline._model.row import Row
from scopeline._model.selection import select
from scopeline._model.table import Table, table_of_rows
from scopeline._native import ProfileData, display_width
from scopeline._report.formatting import label, milliseconds
from scopeline._report.render.as_text import with_notes
from scopeline._report.views.request import Request, View

_BANNER = "------------------------->     Profiling Report     <-------------------------"
_COLUMN = 12
_OWN_ORDER = "first_end"
_ORDERS = {
    "calls": "number of calls in descending order",
    "total": "total time in descending order",
    "self": "self time in descending order",
    "max": "maximum time in descending order",
    "min": "minimum time in descending order",
    "ave": "average time in descending order",
    "first_end": "event first end time in ascending order",
}


def _rows(data: ProfileData, request: Request, both_places: bool = False) -> list[Row]:
    asked = request._replace(sort=request.sort or _OWN_ORDER, threads=request.threads is not False)
    return select(data, asked.query("name", by_gpu=not both_places))


def paddle_table(data: ProfileData, request: Request) -> Table:
    return table_of_rows(_rows(data, request))


def paddle(data: ProfileData, request: Request, *, both_places: bool = False) -> str:
    rows, notes = request.largest(_rows(data, request, both_places))

    headings = ["Event", "Calls", "Total", "Min.", "Max.", "Ave."]
    if both_places:
        place = "All"
        headings += ["GPU Total", "GPU Min.", "GPU Max.", "GPU Ave."]
        times = [_host_times(row) + (_gpu_times(row) or (None,) * 4) for row in rows]
    else:
        place = "CUDA" if any(row.gpu or row.device == "gpu" for row in rows) else "CPU"
        times = [_gpu_times(row) or _host_times(row) for row in rows]
    table = [
        [label(row, row.name), str(row.calls), *map(milliseconds, values)]
        for row, values in zip(rows, times, strict=True)
    ]

    where = "over all threads" if request.threads is False else "in the same thread"
    order = _ORDERS[request.sort or _OWN_ORDER]
    header = [f"Place: {place}", "Time unit: ms", f"Sorted by {order} {where}"]
    lines = [_BANNER, "", *header, "", *_aligned([headings, *table])]
    return with_notes(lines, notes, data, request.style)


def _host_times(row: Row) -> tuple[float | None, ...]:
    return row.total_ns, row.min_ns, row.max_ns, row.mean_ns


def _gpu_times(row: Row) -> tuple[float | None, ...]:
    gpu = row.gpu
    return (row.gpu_ns, gpu.min_ns, gpu.max_ns, gpu.mean_ns) if gpu else ()


def _aligned(table: list[list[str]]) -> list[str]:
    width = max(display_width(name) for name, *_ in table) + 4
    return [
        name
        + " " * (width - display_width(name))
        + "".join(f"{cell} ".ljust(_COLUMN) for cell in cells).rstrip()
        for name, *cells in table
    ]


VIEWS = {"paddle": View(paddle, paddle_table)}
