"""The roofline, and memory over a step."""

from collections.abc import Sequence
from dataclasses import replace

from scopeline._model.layers import MeasuredLayer
from scopeline._model.work import BANDWIDTH, Peaks, kind_of_work
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import duration, flops, percent, prefixed, size
from scopeline._report.html.charts import LINE_STYLES, Chart, Point, Series, log_axis, round_axis
from scopeline._report.views.layers import layer_label
from scopeline._report.views.tensors import followed_devices

_MARGIN = 2
_ROOFLINE = (
    "The line is the machine's limit: bandwidth where it rises, and compute where it is level. "
    "Layers with no FLOPs are in the table only."
)
_CURVE = "Each point is the most that was held in a stretch of allocations."


def roofline(layers: Sequence[MeasuredLayer], peaks: Peaks) -> Chart | None:
    # Where labels would overlap, the largest of the layers that hold no others keeps its own.
    holders = {row.name.rpartition("/")[0] for row in layers}
    points = [
        Point(
            work.flops / work.bytes,
            work.flops_per_second,
            f"{printable(layer_label(row))}: {flops(work.flops_per_second)}/s, "
            f"{percent(work.percent_of_bound)} of its {work.bound} bound",
            label=_last_names(layer_label(row)),
        )
        for row in sorted(layers, key=lambda row: (row.name in holders, -row.percent))
        if (work := row.work) and work.bound and work.flops and work.bytes and work.flops_per_second
    ]
    roofs = [
        (kind, peak, bandwidth)
        for kind, peak in sorted(peaks.items())
        if not kind.startswith(BANDWIDTH)
        and (bandwidth := peaks.get(kind_of_work(BANDWIDTH, kind.partition(" on ")[2])))
    ][: LINE_STYLES - 1]
    if not points or not roofs:
        return None
    xs = [*(one.x for one in points), *(peak / bandwidth for _, peak, bandwidth in roofs)]
    left, right = min(xs) / _MARGIN, max(xs) * _MARGIN
    series = [Series("layers", points, is_joined=False)]
    for kind, peak, bandwidth in roofs:
        title = f"{printable(kind)}: {flops(peak)}/s and {size(bandwidth)}/s"
        corners = [
            Point(x, min(peak, x * bandwidth), title) for x in (left, peak / bandwidth, right)
        ]
        series.append(Series(title, corners, has_marks=False))
    ys = [point.y for one in series for point in one.points]
    x = log_axis("FLOPs for each byte moved", left, right, lambda value: f"{value:,g}")
    y = log_axis("FLOP/s", min(ys) / _MARGIN, max(ys) * _MARGIN, prefixed)
    return Chart("Roofline", series, x, y, _ROOFLINE)


def _last_names(path: str) -> str:
    """Two tell most layers apart, and the outermost tells none."""
    first, *rest = path.split("/")
    return printable("/".join(rest[-2:]) or first)


def memory_chart(data: ProfileData) -> Chart | None:
    for one in followed_devices(data)[:1]:
        curve = zip(
            one.tensors.curve_ns, one.tensors.curve_bytes, one.tensors.curve_paths, strict=True
        )
        points = [Point(at, held, f"{size(held)} {printable(path)}") for at, held, path in curve]
        if len(points) < 3:
            return None
        top = max(range(len(points)), key=lambda at: points[at].y)
        place = _last_names(one.tensors.curve_paths[top])
        peak = replace(points[top], label=size(points[top].y) + f" in {place}" * bool(place))
        series = [
            Series("", points, has_marks=False, is_stepped=True),
            Series("", [peak], is_joined=False),
        ]
        span = "the recording" if one.peak.step is None else f"step {one.peak.step:,}"
        x = round_axis(f"time in {span}", max(point.x for point in points), duration)
        y = round_axis(f"tensors on {one.title}", max(point.y for point in points), size)
        return Chart(f"Over {span}, which has the peak", series, x, y, _CURVE)
    return None
