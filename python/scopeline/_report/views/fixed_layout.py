"""What the layouts of other tools have in common."""

from scopeline._native import ProfileData
from scopeline._report.views.figures import warning_lines
from scopeline._report.views.request import Request


def milliseconds(nanoseconds: float | None) -> str:
    return "-" if nanoseconds is None else f"{nanoseconds / 1e6:g}"


def with_notes(lines: list[str], notes: list[str], data: ProfileData, request: Request) -> str:
    """Notes and warnings come last, where scripts that parse the rows do not look."""
    notes = notes + warning_lines(data, request)
    return "\n".join([*lines, "", *notes] if notes else lines) + "\n"
