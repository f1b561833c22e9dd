"""What the views that lay out their own tables have in common."""

from collections.abc import Iterable

from scopeline._model.table import Cells
from scopeline._native import ProfileData, paragraph, printable
from scopeline._report.formatting import count, duration, percent
from scopeline._report.views.request import Request

Line = tuple[str, list[str], float]  # for lay_out(): label, cells, and the share of the bar


def figure(key: str, value: float | None) -> str:
    return duration(value) if key.endswith("_ns") else count(value)


def label(row: Cells, text: str) -> str:
    thread = "" if row.get("thread") is None else f"thread{row['thread']}::"
    return printable(thread + text) + (" [gpu]" if row.get("device") == "gpu" else "")


def share_line(title: str, cells: Iterable[str], percentage: float) -> Line:
    return title, [*cells, percent(percentage)], percentage / 100


def warning_lines(data: ProfileData, request: Request) -> list[str]:
    return [f"Warning: {printable(text)}" for text in data.warnings if request.style.warnings]


def with_paragraphs(
    blocks: list[str], notes: list[str], data: ProfileData, request: Request
) -> str:
    text = "".join(paragraph(note, request.style) for note in notes + warning_lines(data, request))
    return "\n".join(filter(None, [*blocks, text]))
