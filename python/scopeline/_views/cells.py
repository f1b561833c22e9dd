"""What the views that lay out their own tables have in common."""

from scopeline._native import ProfileData, format_duration, paragraph
from scopeline._views.fixed_layout import warning_lines
from scopeline._views.request import Request


def figure(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return format_duration(value) if key.endswith("_ns") else f"{value:,}"


def laid_out(blocks: list[str], notes: list[str], data: ProfileData, request: Request) -> str:
    notes = notes + warning_lines(data, request)
    return "\n".join([*blocks, "".join(paragraph(note, request.style) for note in notes)])
