"""The reports. A view makes a table of a profile's data, and lays out its own text."""

from __future__ import annotations

from scopeline._arguments import check_choice
from scopeline._native import DEFAULT_TOP
from scopeline._views import gpu, mxnet, paddle, timeline, turbo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from scopeline._native import ProfileData
    from scopeline._table import Table
    from scopeline._views.request import Request


class View:
    def __init__(
        self,
        text: Callable[[ProfileData, Request], str],
        table: Callable[[ProfileData, Request], Table],
        top: int | None = None,
    ) -> None:
        self.text = text
        self.table = table  # has every row, whatever the request's `top`
        self.top = top  # unless the caller chooses


VIEWS = {
    "timeline": View(timeline.timeline, timeline.timeline_table, DEFAULT_TOP),
    "flat": View(timeline.flat, timeline.flat_table, DEFAULT_TOP),
    "turbo": View(turbo.turbo, turbo.turbo_table),
    "paddle": View(paddle.paddle, paddle.paddle_table),
    "mxnet": View(mxnet.mxnet, mxnet.mxnet_table),
    "gpu": View(gpu.gpu, gpu.gpu_table, DEFAULT_TOP),
}


def find_view(name: str, iterations: int | None) -> View:
    check_choice("view", name, VIEWS)
    if iterations and name != "mxnet":
        raise ValueError(f"only the mxnet view has figures per iteration, not {name}")
    return VIEWS[name]
