"""How large each operator's outputs got, with the fields of DALI's executor statistics."""

from itertools import zip_longest

from scopeline._model.table import Cells, Columns, Table
from scopeline._native import DEFAULT_TOP, ProfileData, lay_out, memory_of, operators_of, printable
from scopeline._report.formatting import count, size
from scopeline._report.views.figures import with_paragraphs
from scopeline._report.views.request import Request
from scopeline._report.views.top import top_rows
from scopeline._report.views.view import View

_FIELDS = (
    "real_memory_size",
    "reserved_memory_size",
    "max_real_memory_size",
    "max_reserved_memory_size",
)
_COLUMNS: Columns = {
    **{"key": str, "path": str, "output": int, "name": str, "calls": int},
    **dict.fromkeys((*_FIELDS, "latest_real_memory_size", "bytes_per_sample_hint"), int),
}
_HEADINGS = {
    "latest_real_memory_size": "latest",
    "real_memory_size": "used",
    "reserved_memory_size": "reserved",
    "max_reserved_memory_size": "res/sample",
}
_LEGEND = (
    "The largest over all calls, apart from latest. reserved: the buffer behind the output. "
    "hint: bytes_per_sample_hint, the largest sample in bytes."
)
_NO_SIZES = (
    "No output was measured. Record with Profiler(memory=True), inside "
    "scopeline.torch.observe(model) or with functions marked @operator; or use "
    "scopeline run -o DIR --modules --memory."
)


def memory_stats(data: ProfileData) -> dict[str, dict[str, list[int | None]]]:
    return {
        key: {
            field: [sizes and sizes[:4][at] for sizes in largest]
            for at, field in enumerate(_FIELDS)
        }
        for key, _, _, largest, _ in memory_of(data)
    }


def memory_table(data: ProfileData, request: Request) -> Table:
    return Table(_COLUMNS, _rows(data, request))


def memory(data: ProfileData, request: Request) -> str:
    rows, notes = top_rows(_rows(data, request), request, lambda row: row["real_memory_size"])
    if not rows:
        return with_paragraphs(
            [], ["No operator matches." if memory_of(data) else _NO_SIZES], data, request
        )
    lines = [
        (
            printable(f"{row['key']} [{row['name'] or row['output']}]"),
            [
                *(size(row[key]) for key in _HEADINGS),
                count(row["bytes_per_sample_hint"]),
            ],
            0.0,
        )
        for row in rows
    ]
    table = lay_out(["operator [output]", *_HEADINGS.values(), "hint"], lines, request.style)
    return with_paragraphs([table], [*notes, _LEGEND], data, request)


def _rows(data: ProfileData, request: Request) -> list[Cells]:
    operators = operators_of(data)
    rows: list[Cells] = [
        {
            "key": key,
            "path": operators[owner][0],
            "output": output,
            "name": sizes[4] or None,
            "calls": calls,
            **dict(zip(_FIELDS, sizes[:4], strict=True)),
            "latest_real_memory_size": last and last[0],
            "bytes_per_sample_hint": sizes[2],
        }
        for key, owner, calls, largest, latest in memory_of(data)
        for output, (sizes, last) in enumerate(zip_longest(largest, latest))
        if sizes and request.match in key
    ]
    return sorted(rows, key=lambda row: -row["real_memory_size"])


VIEWS = {"memory": View(memory, memory_table, DEFAULT_TOP, takes="")}
