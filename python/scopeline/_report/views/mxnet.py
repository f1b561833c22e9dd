"""The layout of the mxProfileParser script for MXNet."""

from scopeline._model.selection import make_query, select
from scopeline._model.table import Cells, Table
from scopeline._native import ProfileData, display_width, printable
from scopeline._report.views.figures import label
from scopeline._report.views.fixed_layout import with_notes
from scopeline._report.views.one_time import TIME_COLUMNS, largest_first, times_of, with_shares
from scopeline._report.views.request import Request
from scopeline._report.views.top import top_rows
from scopeline._report.views.view import View

_OPERATORS = "operator"  # MXNet's category for them
_COLUMNS = {
    **{"name": str, "device": str, "thread": int},
    **TIME_COLUMNS,
    **{"calls_per_iteration": float, "percent": float},
}


def mxnet_table(data: ProfileData, request: Request) -> Table:
    rows = [row for row in with_shares(_operators(data, request)) if request.match in row["name"]]
    if request.iterations:
        for row in rows:
            row["calls_per_iteration"] = row["calls"] / request.iterations
    return Table(_COLUMNS, largest_first(rows, request.sort))


def mxnet(data: ProfileData, request: Request) -> str:
    rows = list(mxnet_table(data, request).rows)
    shown, notes = top_rows(rows, request)
    lines = [f"Time of {printable(request.match) or 'each OP'}:", *_aligned(shown)]
    if not request.match:
        total_ms = sum(row["total_ns"] for row in rows) / 1e6
        lines += ["", f"Total OP Time: {total_ms:.8f} ms"]
        if request.iterations:
            lines.append(f"Iteration Time: {total_ms / request.iterations:.8f} ms")
    return with_notes(lines, notes, data, request)


def _operators(data: ProfileData, request: Request) -> list[Cells]:
    # In an MXNet file, an operator is one row whichever devices ran it.
    is_mxnet = _OPERATORS in data.categories
    query = make_query(
        "name",
        None,
        threads=bool(request.threads),
        category=request.category or (_OPERATORS if is_mxnet else ""),
        device=request.device,
        merge_devices=is_mxnet,
    )
    return [
        {
            "name": row.name,
            "device": None if is_mxnet else row.device,
            "thread": row.thread,
            **times_of(row),
            **({"timed_on": request.device} if is_mxnet else {}),
            "calls_per_iteration": None,
        }
        for row in select(data, query)
    ]


def _aligned(rows: list[Cells]) -> list[str]:
    lines = [_cells(row) for row in rows]
    columns = zip(*lines, strict=True)
    widths = [max(display_width(text) for text, _ in column) for column in columns]
    return [
        "".join(
            text + " " * (width - display_width(text)) + unit
            for (text, unit), width in zip(line, widths, strict=True)
        )
        + f"{row['percent']:.2f} %"
        for line, row in zip(lines, rows, strict=True)
    ]


def _cells(row: Cells) -> list[tuple[str, str]]:
    """Each padded text, with what follows it."""
    mean = "-" if row["mean_ns"] is None else _decimal(row["mean_ns"] / 1e6)
    cells = [
        (label(row, row["name"]), "  "),
        (_decimal(row["total_ns"] / 1e6), " ms \t"),
        (mean, " ms/call \t"),
        (str(row["calls"]), " calls \t"),
    ]
    if row["calls_per_iteration"] is not None:
        cells.append((_decimal(row["calls_per_iteration"]), " calls/iter \t"))
    return cells


def _decimal(number: float) -> str:
    return f"{number:.6f}".rstrip("0").removesuffix(".")


VIEWS = {"mxnet": View(mxnet, mxnet_table, takes="sort category device threads iterations")}
