"""The layout of PaddlePaddle's fluid profiler."""

from scopeline._native import ProfileData, display_width
from scopeline._row import Row
from scopeline._selection import make_query, select
from scopeline._views.fixed_layout import label, milliseconds, with_warnings
from scopeline._views.request import Request

_BANNER = "------------------------->     Profiling Report     <-------------------------"
_COLUMN = 12
_ORDERS = {
    "calls": "number of calls in descending order",
    "total": "total time in descending order",
    "self": "self time in descending order",
    "max": "maximum time in descending order",
    "min": "minimum time in descending order",
    "ave": "average time in descending order",
    "first_end": "event first end time in ascending order",
}


def paddle(data: ProfileData, request: Request, *, both_places: bool = False) -> str:
    sort = request.sort or "first_end"
    apart = request.threads is not False
    query = make_query("name", sort, threads=apart, by_gpu=not both_places, match=request.match)
    rows = select(data, query)

    headings = ["Event", "Calls", "Total", "Min.", "Max.", "Ave."]
    if both_places:
        place = "All"
        headings += ["GPU Total", "GPU Min.", "GPU Max.", "GPU Ave."]
        times = [_host_times(row) + (_gpu_times(row) or (None,) * 4) for row in rows]
    else:
        place = "CUDA" if any(row.gpu for row in rows) else "CPU"
        times = [_gpu_times(row) or _host_times(row) for row in rows]
    table = [
        [label(row, row.name), str(row.calls), *map(milliseconds, values)]
        for row, values in zip(rows, times, strict=True)
    ]

    where = "in the same thread" if apart else "over all threads"
    header = [f"Place: {place}", "Time unit: ms", f"Sorted by {_ORDERS[sort]} {where}"]
    return with_warnings([_BANNER, "", *header, "", *_aligned([headings, *table])], data)


def _host_times(row: Row) -> tuple[float | None, ...]:
    return row.total_ns, row.min_ns, row.max_ns, row.mean_ns


def _gpu_times(row: Row) -> tuple[float | None, ...]:
    return (row.gpu_ns, row.gpu.min_ns, row.gpu.max_ns, row.gpu.mean_ns) if row.gpu else ()


def _aligned(table: list[list[str]]) -> list[str]:
    width = max(display_width(name) for name, *_ in table) + 4
    return [
        name
        + " " * (width - display_width(name))
        + "".join(f"{cell} ".ljust(_COLUMN) for cell in cells).rstrip()
        for name, *cells in table
    ]
