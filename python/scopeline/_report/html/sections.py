"""The sections that only some profiles have, each drawn from the table of a view."""

from scopeline._native import ProfileData
from scopeline._report.formatting import count, duration, percent
from scopeline._report.html.budget import Budget
from scopeline._report.html.ranks import ranks_of
from scopeline._report.html.steps import steps_of
from scopeline._report.html.tables import Columns, listing
from scopeline._report.views import VIEWS
from scopeline._report.views.request import Request

_DEVICES: Columns = {
    "name": ("Device", None),
    "busy_ns": ("Busy", duration),
    "idle_ns": ("Idle", duration),
    "communication_ns": ("Communication", duration),
    "exposed_communication_ns": ("Exposed", duration),
    "percent": ("% busy", percent),
}
_OPEN: Columns = {
    "path": ("Scope", None),
    "rank": ("Rank", count),
    "pid": ("Process", str),
    "thread_name": ("Thread", None),
    "open": ("Calls", count),
    "open_ns": ("Open for", duration),
}


def sections_of(data: ProfileData, request: Request, budget: Budget) -> dict[str, object]:
    devices = [row for row in VIEWS["gpu"].table(data, request).rows if row["kind"] == "device"]
    open_scopes = [row for row in VIEWS["open"].table(data, request).rows if row["innermost"]]
    return {
        "devices": listing(devices, _DEVICES, budget.table_rows, "percent"),
        "open_scopes": listing(open_scopes, _OPEN, budget.table_rows),
        "steps": steps_of(data, request, budget),
        "ranks": ranks_of(data, request, budget),
    }
