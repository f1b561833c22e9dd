"""The layout of the mxProfileParser script for MXNet."""

from scopeline._model.selection import gpu_rows, make_query, select
from scopeline._model.table import Table, table_of
from scopeline._model.timed import TIME_KEYS, Timed, timed
from scopeline._native import ProfileData, display_width, printable
from scopeline._report.formatting import label
from scopeline._report.render.as_text import with_notes
from scopeline._report.views.request import Request, View

_OPERATORS = "operator"  # MXNet's category for them
_KEYS = f"name device thread {TIME_KEYS} calls_per_iteration percent"


def mxnet_table(data: ProfileData, request: Request) -> Table:
    return table_of(_operators(data, request), _KEYS)


def mxnet(data: ProfileData, request: Request) -> str:
    rows = _operators(data, request)
    shown, notes = request.largest(rows)
    lines = [f"Time of {printable(request.match) or 'each OP'}:", *_aligned(shown)]
    if not request.match:
        total_ms = _whole(data, request, rows, any(row.timed_on == "gpu" for row in rows)) / 1e6
        lines += ["", f"Total OP Time: {total_ms:.8f} ms"]
        if request.iterations:
            lines.append(f"Iteration Time: {total_ms / request.iterations:.8f} ms")
    return with_notes(lines, notes, data, request.style)


def _operators(data: ProfileData, request: Request) -> list[Timed]:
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
    rows = [timed(row) for row in select(data, query)]
    if is_mxnet:
        rows = [row._replace(device=None, timed_on=request.device) for row in rows]
    if request.iterations:
        rows = [row._replace(calls_per_iteration=row.calls / request.iterations) for row in rows]
    wholes = {on_gpu: _whole(data, request, rows, on_gpu) or 1 for on_gpu in (False, True)}
    rows = [
        row._replace(percent=100 * row.total_ns / wholes[row.timed_on == "gpu"]) for row in rows
    ]
    return request.sorted([row for row in rows if request.match in row.name])


def _whole(data: ProfileData, request: Request, rows: list[Timed], on_gpu: bool) -> int:
    """MXNet's operators do not nest. Elsewhere, what lies inside another row counts once."""
    if _OPERATORS in data.categories:
        return sum(row.total_ns for row in rows)
    if on_gpu:
        return sum((row.gpu or row).self_ns for row in gpu_rows(data, "name"))
    query = make_query("path", None, threads=True, category=request.category, device="cpu")
    totals = {(row.thread, row.parts): row.total_ns for row in select(data, query)}
    return sum(
        total
        for (thread, parts), total in totals.items()
        if not any((thread, parts[:end]) in totals for end in range(len(parts) - 1, 0, -1))
    )


def _aligned(rows: list[Timed]) -> list[str]:
    lines = [_cells(row) for row in rows]
    columns = zip(*lines, strict=True)
    widths = [max(display_width(text) for text, _ in column) for column in columns]
    return [
        "".join(
            text + " " * (width - display_width(text)) + unit
            for (text, unit), width in zip(line, widths, strict=True)
        )
        + f"{row.percent:.2f} %"
        for line, row in zip(lines, rows, strict=True)
    ]


def _cells(row: Timed) -> list[tuple[str, str]]:
    """Each padded text, with what follows it."""
    mean = "-" if row.mean_ns is None else _decimal(row.mean_ns / 1e6)
    cells = [
        (label(row, row.name), "  "),
        (_decimal(row.total_ns / 1e6), " ms \t"),
        (mean, " ms/call \t"),
        (str(row.calls), " calls \t"),
    ]
    if row.calls_per_iteration is not None:
        cells.append((_decimal(row.calls_per_iteration), " calls/iter \t"))
    return cells


def _decimal(number: float) -> str:
    return f"{number:.6f}".rstrip("0").removesuffix(".")


VIEWS = {"mxnet": View(mxnet, mxnet_table, takes="sort category device threads iterations")}
