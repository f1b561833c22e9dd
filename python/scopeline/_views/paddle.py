"""The layout of PaddlePaddle's fluid profiler."""

from scopeline._native import ProfileData, display_width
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


def paddle(data: ProfileData, request: Request) -> str:
    sort = request.sort or "first_end"
    apart = request.threads is not False
    table = [["Event", "Calls", "Total", "Min.", "Max.", "Ave."]]
    for row in select(data, make_query("name", sort, threads=apart, match=request.match)):
        times = row.total_ns, row.min_ns, row.max_ns, row.mean_ns
        table.append([label(row, row.name), str(row.calls), *map(milliseconds, times)])

    where = "in the same thread" if apart else "over all threads"
    header = [_BANNER, "", "Place: CPU", "Time unit: ms", f"Sorted by {_ORDERS[sort]} {where}", ""]
    return with_warnings(header + _aligned(table), data)


def _aligned(table: list[list[str]]) -> list[str]:
    width = max(display_width(name) for name, *_ in table) + 4
    return [
        name
        + " " * (width - display_width(name))
        + "".join(f"{cell} ".ljust(_COLUMN) for cell in cells).rstrip()
        for name, *cells in table
    ]
