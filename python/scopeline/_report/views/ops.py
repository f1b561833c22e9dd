"""What operators were called with: by input shape, and call by call as Caffe2 printed it."""

from types import SimpleNamespace

from scopeline._model.operator_flops import flops_of_call, flops_per_second
from scopeline._model.records import OperatorCall, Shape
from scopeline._model.table import Table, fields_of, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import prefixed, text
from scopeline._report.render.as_text import with_notes
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, View, view_of

_IDENTITY = "path type id inputs arguments outputs"
_TIMES = "calls total_ns min_ns max_ns mean_ns"
_NESTED = "An operator's time includes the operators that it calls."
_RATE = "of the innermost products, convolutions and attention, over any GPU time."
_SHARE = "of its GPU time where it has any, and else of the host's."
_NO_CALLS = "No single calls were kept: record with events above 0."
_NO_SHAPES = (
    "No operator was described. Record with Profiler(shapes=True), inside "
    "scopeline.torch.observe(model) or with functions marked @operator; or use "
    "scopeline run -o DIR --modules --shapes. A trace from torch.profiler needs record_shapes=True."
)


def shapes_of(data: ProfileData, request: Request) -> list[Shape]:
    if request.sort == "self":
        raise ValueError("the ops view has no self time; sort by calls, total, min, max or ave")
    rows = [row for row in data.shapes() if _matches(row, request)]
    if request.sort is None:
        return sorted(rows, key=lambda row: (not row.gpu, -row.percent))
    return request.sorted(rows)


def ops_table(data: ProfileData, request: Request) -> Table:
    rows = (
        SimpleNamespace(
            **fields_of(row),
            flops_per_call=flops_of_call(row),
            flops_per_second=flops_per_second(row),
        )
        for row in shapes_of(data, request)
    )
    keys = f"{_IDENTITY} {_TIMES} gpu percent flops_per_call flops_per_second"
    return table_of(rows, keys, gpu=_TIMES)


def ops(data: ProfileData, request: Request) -> list[Section]:
    rows, omitted = request.largest(shapes_of(data, request), lambda row: row.percent)
    if not rows:
        omitted = ["No operator matches." if data.shapes() else _NO_SHAPES]
    on_gpu = any(row.gpu for row in rows)
    columns = [
        Column("operator and inputs", lambda row: f"  {row.inputs or '(no arrays)'}", text),
        Column("calls", "calls"),
        Column("total", "total_ns", caveat=_NESTED),
        Column("mean", "mean_ns"),
        *[Column("gpu", "gpu.total_ns"), Column("gpu mean", "gpu.mean_ns")] * on_gpu,
        *[Column("FLOP/s", flops_per_second, prefixed, legend=_RATE)]
        * any(map(flops_per_second, rows)),
        Column("% wall", "percent", legend=_SHARE * on_gpu),
    ]
    by_operator: dict[tuple[str, str], list[Shape | str]] = {}
    for row in rows:
        title = row.path if row.path.endswith(row.type) else f"{row.path} ({row.type})"
        by_operator.setdefault((row.path, row.type), [text(title)]).append(row)
    lines = [line for group in by_operator.values() for line in group]
    return [Section("ops", columns, lines, omitted=omitted)]


def caffe2_table(data: ProfileData, request: Request) -> Table:
    calls = (call for call in data.operator_calls() if _matches(call, request))
    return table_of(calls, f"{_IDENTITY} thread start_ns duration_ns")


def caffe2(data: ProfileData, request: Request) -> str:
    calls = data.operator_calls()
    numbers = [number for number, call in enumerate(calls) if _matches(call, request)]
    shown = numbers[-request.top :] if request.top else numbers
    notes = [] if calls else [_NO_CALLS if data.shapes() else _NO_SHAPES]
    if len(shown) < len(numbers):
        notes.append(
            f"The last {len(shown):,} of {len(numbers):,} calls: {request.style.unfold} shows all."
        )
    if lost := data.dropped.get("operator_calls"):
        notes.append(f"{lost:,} older calls left the buffer, whose size is Profiler's `events`.")
    return with_notes(list(map(data.caffe2_block, shown)), notes, data, request.style).lstrip("\n")


def _matches(row: Shape | OperatorCall, request: Request) -> bool:
    return request.match in row.path or request.match in row.type


VIEWS = {"ops": view_of(ops, ops_table, "sort"), "caffe2": View(caffe2, caffe2_table, takes="")}
