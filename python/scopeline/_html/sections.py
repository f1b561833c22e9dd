"""The sections that only some profiles have, each drawn from the table of a view."""

from scopeline._html.budget import Budget
from scopeline._html.figures import duration, percent
from scopeline._html.tables import Columns, listing
from scopeline._native import ProfileData
from scopeline._views import VIEWS
from scopeline._views.request import Request

_DEVICES: Columns = {
    "name": ("Device", None),
    "busy_ns": ("Busy", duration),
    "idle_ns": ("Idle", duration),
    "communication_ns": ("Communication", duration),
    "exposed_communication_ns": ("Exposed", duration),
    "percent": ("% busy", percent),
}


def sections_of(data: ProfileData, request: Request, budget: Budget) -> dict[str, object]:
    devices = [row for row in VIEWS["gpu"].table(data, request).rows if row["kind"] == "device"]
    return {"devices": listing(devices, _DEVICES, budget.table_rows, "percent")}
