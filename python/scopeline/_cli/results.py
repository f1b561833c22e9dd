"""Writes a sweep or a comparison. The formats of `bench` and `diff` are chosen here alone."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scopeline._cli.inputs import tell_warnings
from scopeline._cli.output import Output
from scopeline._native import DEFAULT_TOP

if TYPE_CHECKING:
    from scopeline.bench import Comparison, Sweep

FormatOption = Annotated[
    Literal["text", "json", "jsonl", "csv", "markdown", "html"] | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="text, json, jsonl, csv, markdown or html. By default the suffix of -o, or else text.",
    ),
]


def check_writable(output: Output, format: str | None) -> None:
    """So that a long run does not end with nowhere to go."""
    if format == "html":
        output.check_not_terminal(format)
    if not output.is_file:
        return
    if os.path.isdir(output.name):
        raise ValueError(f"{output.name} is a folder: give -o a file's name")
    is_device = os.path.exists(output.name) and not os.path.isfile(output.name)
    folder = os.path.dirname(os.path.realpath(output.name))
    if not is_device and not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise ValueError(f"{output.name}: its folder is missing or cannot be written to")


def write_result(
    result: Sweep | Comparison, format: str | None, output: Output, top: int | None = DEFAULT_TOP
) -> None:
    from scopeline._render.as_csv import as_csv
    from scopeline._render.as_json import as_json, as_json_lines
    from scopeline.bench import Comparison, Sweep
    from scopeline.bench._comparison_text import comparison_markdown, comparison_text
    from scopeline.bench._sweep_text import sweep_markdown, sweep_text
    from scopeline.bench._tables import comparison_table, sweep_table, wide_sweep_table

    style = output.style()
    style.warnings = output.is_file  # a file is read later, by someone who saw no warning
    table = sweep_table(result) if isinstance(result, Sweep) else comparison_table(result)
    match format or output.suffix().removeprefix("."), result:
        case "html", Sweep() as sweep:
            from scopeline._html.sweep_page import sweep_page

            output.write([sweep_page(sweep)])
        case "html", Comparison() as comparison:
            from scopeline._html.comparison_page import comparison_page

            output.write([comparison_page(comparison)])
        case "jsonl", _:
            output.write(as_json_lines(table))
        case "json", Sweep():
            output.write(as_json(table, "bench", result.warnings))
        case "json", _:
            output.write(as_json(table, "diff", result.warnings))
        case "csv", _:
            output.write(as_csv(wide_sweep_table(result) if isinstance(result, Sweep) else table))
        case "markdown" | "md", _:
            output.write(
                sweep_markdown(result)
                if isinstance(result, Sweep)
                else comparison_markdown(result, top)
            )
        case _:
            output.write(
                [sweep_text(result, style)]
                if isinstance(result, Sweep)
                else [comparison_text(result, style, top)]
            )
    tell_warnings(result.warnings)
