"""What the views that lay out their own tables have in common."""

from __future__ import annotations

from scopeline._native import ProfileData, Query, format_duration, paragraph, printable
from scopeline._selection import make_query
from scopeline._views.fixed_layout import warning_lines
from scopeline._views.request import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline._table import Cells


def query_of(request: Request) -> Query:
    return make_query(
        "path",
        request.sort,
        tree=True,
        match=request.match,
        category=request.category,
        device=request.device,
    )


def duration(nanoseconds: float | None) -> str:
    return "-" if nanoseconds is None else format_duration(nanoseconds)


def figure(key: str, value: float | None) -> str:
    return duration(value) if key.endswith("_ns") or value is None else f"{value:,}"


def path_label(row: Cells) -> str:
    return printable(row["path"]) + (" [gpu]" if row["device"] == "gpu" else "")


def with_paragraphs(
    blocks: list[str], notes: list[str], data: ProfileData, request: Request
) -> str:
    text = "".join(paragraph(note, request.style) for note in notes + warning_lines(data, request))
    return "\n".join(filter(None, [*blocks, text]))
