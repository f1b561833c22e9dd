"""What tensors took, and how large each operator's outputs got, as in DALI's statistics."""

from scopeline._model.records import Output
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import path, size
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of
from scopeline._report.views.tensors import tensor_sections

_KEYS = (
    "key path output name calls real_memory_size reserved_memory_size max_real_memory_size "
    "max_reserved_memory_size latest_real_memory_size bytes_per_sample_hint"
)
_HINT = "bytes_per_sample_hint, the largest sample in bytes."
_COLUMNS = [
    Column("operator [output]", lambda row: f"{row.key} [{row.name or row.output}]", path),
    Column("latest", "latest_real_memory_size", size),
    Column("used", "real_memory_size", size),
    Column("reserved", "reserved_memory_size", size, legend="the buffer behind the output."),
    Column("res/sample", "max_reserved_memory_size", size),
    Column("hint", "bytes_per_sample_hint", legend=_HINT),
]
_NO_SIZES = (
    "No output was measured. Record with Profiler(memory=True), inside "
    "scopeline.torch.observe(model) or with functions marked @operator; or use "
    "scopeline run -o DIR --modules --memory."
)


def outputs_of(data: ProfileData, request: Request) -> list[Output]:
    rows = (row for one in data.memory() for row in one.outputs if row and request.match in one.key)
    return sorted(rows, key=lambda row: -row.real_memory_size)


def memory_table(data: ProfileData, request: Request) -> Table:
    return table_of(outputs_of(data, request), _KEYS)


def memory(data: ProfileData, request: Request) -> list[Section]:
    rows, omitted = request.largest(outputs_of(data, request), lambda row: row.real_memory_size)
    tensors = tensor_sections(data, request)
    if not rows and not tensors:
        omitted = ["No operator matches." if data.memory() else _NO_SIZES]
    caption = "The largest over all calls, apart from latest."
    return [*tensors, Section("memory", _COLUMNS, rows, omitted=omitted, caption=caption)]


VIEWS = {"memory": view_of(memory, memory_table, takes="")}
