"""Time per layer of an observed model, with forward beside backward."""

from scopeline._model.table import Cells, Columns, Table
from scopeline._native import DEFAULT_TOP, ProfileData, lay_out, layers_of, printable
from scopeline._report.formatting import count
from scopeline._report.views.figures import Line, figure, share_line, with_paragraphs
from scopeline._report.views.request import Request
from scopeline._report.views.top import largest
from scopeline._report.views.view import View

PASSES = ("forward", "backward", "recompute")
_PASS: Columns = dict.fromkeys(("calls", "total_ns", "self_ns"), int)
_COLUMNS: Columns = {
    **{"kind": str, "name": str, "class": str, "modules": int, "timed_on": str},
    **dict.fromkeys(PASSES, _PASS),
    "percent": float,
    "scope": str,
}
_NO_MODULES = (
    "No module was observed. Record the forward pass inside scopeline.torch.observe(model)."
)


def layers_table(data: ProfileData, request: Request) -> Table:
    return Table(_COLUMNS, _rows(data, request))


def layers(data: ProfileData, request: Request) -> str:
    rows = _rows(data, request)
    if not rows:
        return with_paragraphs(
            [], ["No layer matches." if request.match else _NO_MODULES], data, request
        )
    passes = [name for name in PASSES if any(row[name] for row in rows)]
    blocks, notes = [], []
    for heading, plural, kinds, key in (
        ("layer", "layers", ("layer", "rest"), "total_ns"),
        ("class", "classes", ("class",), "self_ns"),
    ):
        of_kind = [row for row in rows if row["kind"] in kinds]
        chosen, cut = largest(of_kind, "percent", request.top, request, f"more {plural}")
        if chosen:
            lines = [_line(row, passes, key) for row in chosen]
            blocks.append(
                lay_out([heading, "count", "calls", *passes, "share"], lines, request.style)
            )
        notes += cut
    where = "GPU stream" if rows[0]["timed_on"] == "gpu" else "Host"
    notes.append(
        f"{where} time. A layer's includes the layers that it calls, and a class's does not. "
        "count: the modules folded into the row; one far slower than the rest is not folded. "
        "share: of all time in models."
    )
    return with_paragraphs(blocks, notes, data, request)


def _rows(data: ProfileData, request: Request) -> list[Cells]:
    on_gpu, found = layers_of(data, request.device == "cpu")
    return [
        {
            **{"kind": kind, "name": name, "class": type_name or None},
            "modules": None if kind == "rest" else modules,
            "timed_on": "gpu" if on_gpu else "cpu",
            **{
                key: times and dict(zip(_PASS, times, strict=True))
                for key, times in zip(PASSES, passes, strict=True)
            },
            "percent": percent,
            "scope": scope or None,
        }
        for kind, name, type_name, scope, modules, *passes, percent in found
        if any(request.match in text for text in (name, type_name, scope))
    ]


def _line(row: Cells, passes: list[str], key: str) -> Line:
    label = row["name"]
    # A bare position says nothing of what the layer is.
    if (
        row["kind"] == "layer"
        and label.replace("/", ".").rpartition(".")[2].strip("*0123456789") == ""
    ):
        label += f" ({row['class']})"
    calls = next((row[name]["calls"] for name in PASSES if row[name]), None)
    times = [figure(key, row[name] and row[name][key]) for name in passes]
    cells = [count(row["modules"]), count(calls), *times]
    return share_line(printable(label), cells, row["percent"])


VIEWS = {"layers": View(layers, layers_table, DEFAULT_TOP, takes="device")}
