"""What the layouts of other tools have in common."""

from __future__ import annotations

from scopeline._native import ProfileData, printable
from scopeline._views.request import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline._table import Cells


def milliseconds(nanoseconds: float | None) -> str:
    return "-" if nanoseconds is None else f"{nanoseconds / 1e6:g}"


def label(row: Cells, text: str) -> str:
    thread = "" if row["thread"] is None else f"thread{row['thread']}::"
    return printable(thread + text) + (" [gpu]" if row.get("device") == "gpu" else "")


def warning_lines(data: ProfileData, request: Request) -> list[str]:
    return [f"Warning: {printable(text)}" for text in data.warnings if request.style.warnings]


def with_notes(lines: list[str], notes: list[str], data: ProfileData, request: Request) -> str:
    """Notes and warnings come last, where scripts that parse the rows do not look."""
    notes = notes + warning_lines(data, request)
    return "\n".join([*lines, "", *notes] if notes else lines) + "\n"
