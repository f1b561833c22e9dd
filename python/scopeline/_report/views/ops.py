"""What operators were called with: by input shape, and call by call as Caffe2 printed it."""

from collections.abc import Iterator

from scopeline._model.table import Cells, Columns, Table
from scopeline._native import (
    DEFAULT_TOP,
    ProfileData,
    caffe2_block,
    descriptions_of,
    lay_out,
    operator_calls_of,
    operators_of,
    printable,
    shapes_of,
)
from scopeline._report.views.figures import Line, figure, share_line, with_paragraphs
from scopeline._report.views.fixed_layout import with_notes
from scopeline._report.views.one_time import largest_first
from scopeline._report.views.request import Request
from scopeline._report.views.top import top_rows
from scopeline._report.views.view import View

_IDENTITY: Columns = dict.fromkeys(("path", "type", "id", "inputs", "arguments", "outputs"), str)
_TIMES: Columns = {
    **dict.fromkeys(("calls", "total_ns", "min_ns", "max_ns"), int),
    "mean_ns": float,
}
_SHAPE_COLUMNS: Columns = {**_IDENTITY, **_TIMES, "gpu": _TIMES, "percent": float}
_CALL_COLUMNS: Columns = {**_IDENTITY, **dict.fromkeys(("thread", "start_ns", "duration_ns"), int)}
_OTHER = {"inputs": "(other)", "arguments": None, "outputs": None}
_NO_SHAPES = (
    "No operator was described. Record with Profiler(shapes=True), inside "
    "scopeline.torch.observe(model) or with functions marked @operator; or use "
    "scopeline run -o DIR --modules --shapes. The shapes in other tools' traces are not read."
)


def ops_table(data: ProfileData, request: Request) -> Table:
    return Table(_SHAPE_COLUMNS, _shapes(data, request))


def ops(data: ProfileData, request: Request) -> str:
    every_row = _shapes(data, request)
    if not every_row:
        return with_paragraphs(
            [], ["No operator matches." if shapes_of(data) else _NO_SHAPES], data, request
        )
    rows, notes = top_rows(every_row, request, lambda row: row["percent"])
    on_gpu = any(row["gpu"] for row in rows)
    by_operator: dict[tuple[str, str], list[Cells]] = {}
    for row in rows:
        by_operator.setdefault((row["path"], row["type"]), []).append(row)
    heading = [
        "operator and inputs",
        "calls",
        "total",
        "mean",
        *["gpu", "gpu mean"] * on_gpu,
        "% wall",
    ]
    lines: list[Line] = []
    for (path, type_name), shapes in by_operator.items():
        title = path if path.endswith(type_name) else f"{path} ({type_name})"
        lines.append((printable(title), [], 0))
        lines += [_line(row, on_gpu) for row in shapes]
    notes.append("An operator's time includes the operators that it calls.")
    return with_paragraphs([lay_out(heading, lines, request.style)], notes, data, request)


def caffe2_table(data: ProfileData, request: Request) -> Table:
    return Table(_CALL_COLUMNS, (row for _, row in _calls(data, request)))


def caffe2(data: ProfileData, request: Request) -> str:
    numbers = [number for number, _ in _calls(data, request)]
    shown = numbers[-request.top :] if request.top else numbers
    notes = [] if operator_calls_of(data) else [_no_calls(data)]
    if len(shown) < len(numbers):
        notes.append(
            f"The last {len(shown):,} of {len(numbers):,} calls: {request.style.unfold} shows all."
        )
    if lost := data.dropped.get("operator_calls"):
        notes.append(f"{lost:,} older calls left the buffer, whose size is Profiler's `events`.")
    return with_notes(
        [caffe2_block(data, number) for number in shown], notes, data, request
    ).lstrip("\n")


def _no_calls(data: ProfileData) -> str:
    return (
        "No single calls were kept: record with events above 0." if shapes_of(data) else _NO_SHAPES
    )


def _identities(data: ProfileData) -> tuple[list[Cells], list[Cells]]:
    operators = [dict(zip(("path", "type", "id"), one, strict=True)) for one in operators_of(data)]
    descriptions = [
        {
            key: ", ".join(f"{name}: {value}" for name, value in pairs)
            for key, pairs in zip(("inputs", "arguments", "outputs"), one, strict=True)
        }
        for one in descriptions_of(data)
    ]
    return operators, descriptions


def _matches(operator: Cells, request: Request) -> bool:
    return request.match in operator["path"] or request.match in operator["type"]


def _shapes(data: ProfileData, request: Request) -> list[Cells]:
    operators, descriptions = _identities(data)
    rows = [
        {
            **operators[owner],
            **(_OTHER if description is None else descriptions[description]),
            **dict(zip(_TIMES, host or (0, 0, None, None, None), strict=True)),
            "gpu": gpu and dict(zip(_TIMES, gpu, strict=True)),
            "percent": percent,
        }
        for owner, description, host, gpu, percent in shapes_of(data)
        if _matches(operators[owner], request)
    ]
    if request.sort == "self":
        raise ValueError("the ops view has no self time; sort by calls, total, min, max or ave")
    if request.sort is None:
        return sorted(rows, key=lambda row: (not row["gpu"], -row["percent"]))
    return largest_first(rows, request.sort)


def _calls(data: ProfileData, request: Request) -> Iterator[tuple[int, Cells]]:
    operators, descriptions = _identities(data)
    for number, (owner, description, thread, start, duration) in enumerate(operator_calls_of(data)):
        if _matches(operators[owner], request):
            when = {"thread": thread, "start_ns": start, "duration_ns": duration}
            yield number, operators[owner] | descriptions[description] | when


def _line(row: Cells, on_gpu: bool) -> Line:
    cells = [figure(key, row[key]) for key in ("calls", "total_ns", "mean_ns")]
    if on_gpu:
        cells += [figure(key, row["gpu"] and row["gpu"][key]) for key in ("total_ns", "mean_ns")]
    return share_line("  " + printable(row["inputs"] or "(no arrays)"), cells, row["percent"])


VIEWS = {
    "ops": View(ops, ops_table, DEFAULT_TOP, takes="sort"),
    "caffe2": View(caffe2, caffe2_table, takes=""),
}
