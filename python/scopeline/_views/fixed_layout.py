"""What the layouts of other tools have in common."""

from scopeline._native import ProfileData, printable
from scopeline._row import Row


def milliseconds(nanoseconds: float | None) -> str:
    return "-" if nanoseconds is None else f"{nanoseconds / 1e6:g}"


def one_time(row: Row) -> int:
    """For a layout with one column of time: the GPU's where it was measured."""
    return row.total_ns if row.gpu_ns is None else row.gpu_ns


def label(row: Row, text: str) -> str:
    return printable(text if row.thread is None else f"thread{row.thread}::{text}")


def with_warnings(lines: list[str], data: ProfileData) -> str:
    """Warnings come last, where scripts that parse the rows do not look."""
    if data.warnings:
        lines = [*lines, "", *(f"Warning: {printable(text)}" for text in data.warnings)]
    return "\n".join(lines) + "\n"
