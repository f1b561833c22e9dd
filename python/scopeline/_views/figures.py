"""What the views of long runs share."""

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


def path_label(row: Cells) -> str:
    return printable(row["path"]) + (" [gpu]" if row["device"] == "gpu" else "")


def largest(
    rows: list[Cells], key: str, count: int | None, request: Request
) -> tuple[list[Cells], list[str]]:
    """In the order given, with a note if that leaves any out."""
    if count is None or len(rows) <= count:
        return rows, []
    kept = sorted(sorted(range(len(rows)), key=lambda at: -rows[at][key])[:count])
    note = f"Only the largest rows are shown: {request.style.unfold} shows them all."
    return [rows[at] for at in kept], [note]


def with_paragraphs(
    blocks: list[str], notes: list[str], data: ProfileData, request: Request
) -> str:
    text = "".join(paragraph(note, request.style) for note in notes + warning_lines(data, request))
    return "\n".join(filter(None, [*blocks, text]))
