"""The roofline, and memory over a step."""

from collections.abc import Sequence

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
    holders = {row.name.rpartition("/")[0] for row in layers}
    # The legend names the largest of the layers that hold no others. Labels would cover points.
    ranked = sorted(layers, key=lambda row: (row.name in holders, -row.percent))
    named = [(_last_names(layer_label(row)), one) for row in ranked if (one := _point_of(row))]
    points = [point for _, point in named]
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
    series = []
    for kind, peak, bandwidth in roofs:
        title = f"{printable(kind)}: {flops(peak)}/s and {size(bandwidth)}/s"
        corners = [
            Point(x, min(peak, x * bandwidth), title) for x in (left, peak / bandwidth, right)
        ]
        series.append(Series(title, corners, has_marks=False))
    room = LINE_STYLES - len(roofs)
    series += [Series(name, [point], is_joined=False) for name, point in named[:room]]
    if points[room:]:
        series.append(Series("other layers", points[room:], is_joined=False, is_faint=True))
    ys = [point.y for one in series for point in one.points]
    x = log_axis("FLOPs for each byte moved", left, right, lambda value: f"{value:,g}")
    y = log_axis("FLOP/s", min(ys) / _MARGIN, max(ys) * _MARGIN, prefixed)
    return Chart("Roofline", series, x, y, _ROOFLINE)


def _point_of(layer: MeasuredLayer) -> Point | None:
    if not ((work := layer.work) and work.bound and work.flops and work.bytes):
        return None
    if not (speed := work.flops_per_second):
        return None
    title = (
        f"{printable(layer_label(layer))}: {flops(speed)}/s, "
        f"{percent(work.percent_of_bound)} of its {work.bound} bound"
    )
    return Point(work.flops / work.bytes, speed, title)


def _last_names(path: str) -> str:
    """Two tell most layers apart, and the outermost tells only the pass."""
    first, *rest = path.split("/")
    is_backward = first == "(backward)" and bool(rest)
    return printable("/".join(rest[-2:]) or first) + " (backward)" * is_backward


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
        peak = f"peak: {size(points[top].y)}" + f" in {place}" * bool(place)
        series = [
            Series("", points, has_marks=False, is_stepped=True),
            Series(peak, [points[top]], is_joined=False),
        ]
        span = "the recording" if one.peak.step is None else f"step {one.peak.step:,}"
        x = round_axis(f"time in {span}", max(point.x for point in points), duration)
        y = round_axis(f"tensors on {one.title}", max(point.y for point in points), size)
        return Chart(f"Over {span}, which has the peak", series, x, y, _CURVE)
    return None
