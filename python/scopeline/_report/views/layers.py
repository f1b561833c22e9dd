"""Time per layer of an observed model, with forward beside backward, and how near the limit."""

from scopeline._model.layers import Held, MeasuredLayer, MeasuredPass, kinds_of_work
from scopeline._model.table import Table, table_of
from scopeline._model.work import Work
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import path, percent, prefixed, text
from scopeline._report.limits import Limits, limits_of
from scopeline._report.section import Column, Section
from scopeline._report.utilisation import utilisation_of
from scopeline._report.views.request import Request, view_of

_PASSES = ("forward", "backward", "recompute")
_KEYS = "kind name class_ modules timed_on forward backward recompute percent scope"
_CAPTION = "{} time. A layer's includes the layers that it calls, and a class's does not."
_MODULES = "the modules folded into the row; one far slower than the rest is not folded."
_NO_MODULES = (
    "No module was observed. Record the forward pass inside scopeline.torch.observe(model)."
)
_WORK = (
    "FLOPs are PyTorch's formulas over all calls, with the layers called. Bytes are worked out, as "
    "each operator's inputs and outputs."
)
_BOUND = "the share of what the bound allows; it can pass 100% where data stays in caches."


def layers_table(data: ProfileData, request: Request) -> Table:
    rows = matching_layers(data, request, limits_for(data, request))
    counts, holds = any(row.work for row in rows), any(row.memory for row in rows)
    groups = dict.fromkeys(_PASSES, " ".join(MeasuredPass._fields[: 5 if counts else 3]))
    groups |= {"work": " ".join(Work._fields), "memory": " ".join(Held._fields)}
    return table_of(rows, _KEYS + " work" * counts + " memory" * holds, **groups)


def layers(data: ProfileData, request: Request) -> list[Section]:
    limits = limits_for(data, request)
    every = matching_layers(data, request, limits)
    if not every:
        return [Section("layers", notes=["No layer matches." if request.match else _NO_MODULES])]
    passes = [name for name in _PASSES if any(getattr(row, name) for row in every)]
    caption = _CAPTION.format("GPU stream" if every[0].timed_on == "gpu" else "Host")
    sections = []
    for heading, name, time in ("layer", "layers", "total_ns"), ("class", "classes", "self_ns"):
        of_kind = [row for row in every if (row.kind == "class") == (heading == "class")]
        rows, omitted = request.largest(of_kind, lambda row: row.percent, name)
        columns = [
            Column(heading, layer_label, path),
            *[Column("class", "class_", text, page_only=True)] * (heading == "layer"),
            Column("count", "modules", legend=_MODULES),
            Column("calls", _calls),
            *(Column(one, f"{one}.{time}") for one in passes),
            Column("share", "percent", legend="of all time in models."),
        ]
        sections.append(Section(name, columns, rows, omitted=omitted, caption=caption))
    if counted := [row for row in every if row.work and row.kind != "class"]:
        sections.append(_work_section(data, counted, passes, request, limits))
    return sections


def _work_section(
    data: ProfileData,
    every: list[MeasuredLayer],
    passes: list[str],
    request: Request,
    limits: Limits,
) -> Section:
    rows, omitted = request.largest(every, lambda row: row.percent, "layers")
    columns = [
        Column("FLOPs of layer", layer_label, path),
        *(Column(one, f"{one}.flops", prefixed) for one in passes),
        Column("FLOP/s", "work.flops_per_second", prefixed),
        Column("B/s", "work.bytes_per_second", prefixed),
        Column("bound", "work.bound", text),
        Column("of it", "work.percent_of_bound", percent, legend=_BOUND),
    ]
    utilisation = utilisation_of(data)
    return Section(
        "work",
        columns,
        rows,
        lambda row: min((row.work.percent_of_bound or 0) / 100, 1),
        omitted,
        lead=utilisation.text if utilisation else "",
        caption=_WORK,
        notes=[*_what_is_uncounted(every), *_what_is_known(every, limits)],
    )


def _what_is_uncounted(rows: list[MeasuredLayer]) -> list[str]:
    works = [row.work for row in rows if row.work]
    heavy = {name for one in works if one.bytes is None for name in one.no_formula}
    light = {name for one in works for name in one.no_formula} - heavy
    sentences = {
        "There is no formula for {}, so the layers that hold it have no figures.": heavy,
        "These have no formula, and do little for each element, so sums leave them out: {}.": light,
    }
    return [
        sentence.format(printable(", ".join(sorted(one.removeprefix("aten::") for one in names))))
        for sentence, names in sentences.items()
        if names
    ]


def _what_is_known(rows: list[MeasuredLayer], limits: Limits) -> list[str]:
    notes = list(map(printable, limits.notes))
    if peaks := ", ".join(
        f"{prefixed(peak)} {kind}" for kind, peak in sorted(limits.peaks.items())
    ):
        notes.append(f"Peaks, a second: {printable(peaks)}.")
    works = [row.work for row in rows if row.work and row.work.bytes]
    if works and not any(one.bytes_per_second for one in works):
        notes.append('Rates need the time on the device that did the work, as from device="cuda".')
    return notes


def limits_for(data: ProfileData, request: Request) -> Limits:
    return limits_of(data, kinds_of_work(data.layers(request.device == "cpu")))


def matching_layers(
    data: ProfileData, request: Request, limits: Limits | None = None
) -> list[MeasuredLayer]:
    return [
        MeasuredLayer(row, limits.peaks if limits else {})
        for row in data.layers(request.device == "cpu")
        if any(request.match in (one or "") for one in (row.name, row.class_, row.scope))
    ]


def layer_label(row: MeasuredLayer) -> str:
    """A bare position says nothing of what the layer is."""
    is_position = not row.name.replace("/", ".").rpartition(".")[2].strip("*0123456789")
    return f"{row.name} ({row.class_})" if row.kind == "layer" and is_position else str(row.name)


def _calls(row: MeasuredLayer) -> int | None:
    first = row.forward or row.backward or row.recompute
    return first.calls if first else None


VIEWS = {"layers": view_of(layers, layers_table, takes="device")}
