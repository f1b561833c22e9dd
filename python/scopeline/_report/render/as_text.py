"""Sections as text, with their notes and the profile's warnings at the end."""

from collections.abc import Iterable, Sequence

from scopeline._native import ProfileData, Style, lay_out, paragraph, printable
from scopeline._report.formatting import percent
from scopeline._report.section import Section

Line = tuple[str, list[str], float]  # for lay_out(): label, cells, and the share of the bar


def as_text(sections: Sequence[Section], data: ProfileData, style: Style) -> str:
    blocks = []
    for section in sections:
        blocks += [paragraph(section.lead, style)] if section.lead else []
        blocks += [laid_out(section, style)] if section.rows else []
    notes = list(dict.fromkeys(note for section in sections for note in section.omitted))
    notes += dict.fromkeys(note for section in sections for note in section.remarks())
    ending = "".join(paragraph(note, style) for note in notes + _warnings(data, style))
    return "\n".join(filter(None, [*blocks, ending]))


def laid_out(section: Section, style: Style) -> str:
    """A row that is a str is a title for those under it."""
    first, *rest = (column for column in section.columns if not column.page_only)
    lines: list[Line] = [
        (row, [], 0)
        if isinstance(row, str)
        else (first.text(row), [column.text(row) for column in rest], section.bar(row))
        for row in section.rows
    ]
    return lay_out([column.heading for column in (first, *rest)], lines, style)


def share_line(title: str, cells: Iterable[str], percentage: float) -> Line:
    return title, [*cells, percent(percentage)], percentage / 100


def with_notes(lines: list[str], notes: list[str], data: ProfileData, style: Style) -> str:
    """For the layouts of other tools. Scripts that parse the rows do not look at the end."""
    notes = notes + _warnings(data, style)
    return "\n".join([*lines, "", *notes] if notes else lines) + "\n"


def _warnings(data: ProfileData, style: Style) -> list[str]:
    return [f"Warning: {printable(text)}" for text in data.warnings if style.warnings]
