"""Time per layer of an observed model, with forward beside backward."""

from scopeline._model.records import Layer
from scopeline._model.table import Table, table_of
from scopeline._native import ProfileData
from scopeline._report.formatting import path, text
from scopeline._report.section import Column, Section
from scopeline._report.views.request import Request, view_of

_PASSES = ("forward", "backward", "recompute")
_KEYS = "kind name class_ modules timed_on forward backward recompute percent scope"
_CAPTION = "{} time. A layer's includes the layers that it calls, and a class's does not."
_MODULES = "the modules folded into the row; one far slower than the rest is not folded."
_NO_MODULES = (
    "No module was observed. Record the forward pass inside scopeline.torch.observe(model)."
)


def layers_table(data: ProfileData, request: Request) -> Table:
    passes = dict.fromkeys(_PASSES, "calls total_ns self_ns")
    return table_of(_matching(data, request), _KEYS, **passes)


def layers(data: ProfileData, request: Request) -> list[Section]:
    every = _matching(data, request)
    if not every:
        return [Section("layers", notes=["No layer matches." if request.match else _NO_MODULES])]
    passes = [name for name in _PASSES if any(getattr(row, name) for row in every)]
    caption = _CAPTION.format("GPU stream" if every[0].timed_on == "gpu" else "Host")
    sections = []
    for heading, name, time in ("layer", "layers", "total_ns"), ("class", "classes", "self_ns"):
        of_kind = [row for row in every if (row.kind == "class") == (heading == "class")]
        rows, omitted = request.largest(of_kind, lambda row: row.percent, name)
        columns = [
            Column(heading, _label, path),
            *[Column("class", "class_", text, page_only=True)] * (heading == "layer"),
            Column("count", "modules", legend=_MODULES),
            Column("calls", _calls),
            *(Column(one, f"{one}.{time}") for one in passes),
            Column("share", "percent", legend="of all time in models."),
        ]
        sections.append(Section(name, columns, rows, omitted=omitted, caption=caption))
    return sections


def _matching(data: ProfileData, request: Request) -> list[Layer]:
    return [
        row
        for row in data.layers(request.device == "cpu")
        if any(request.match in (one or "") for one in (row.name, row.class_, row.scope))
    ]


def _label(row: Layer) -> str:
    """A bare position says nothing of what the layer is."""
    is_position = not row.name.replace("/", ".").rpartition(".")[2].strip("*0123456789")
    return f"{row.name} ({row.class_})" if row.kind == "layer" and is_position else row.name


def _calls(row: Layer) -> int | None:
    first = row.forward or row.backward or row.recompute
    return first.calls if first else None


VIEWS = {"layers": view_of(layers, layers_table, takes="device")}
