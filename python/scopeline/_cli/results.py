"""Writes a sweep or a comparison. The formats of `bench` and `diff` are chosen here alone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from scopeline._cli.messages import tell_warnings
from scopeline._cli.options import format_option
from scopeline._cli.output import Output
from scopeline._report.render.as_csv import as_csv
from scopeline._report.render.as_json import as_json, as_json_lines

if TYPE_CHECKING:
    from scopeline.bench import Comparison, Sweep

FormatOption = Annotated[
    Literal["text", "json", "jsonl", "csv", "markdown", "html"] | None,
    format_option("text, json, jsonl, csv, markdown or html", "text"),
]


def write_sweep(sweep: Sweep, output: Output) -> None:
    from scopeline.bench._results import sweep_markdown, sweep_table, sweep_text, wide_sweep_table

    match output.format:
        case "html":
            from scopeline.bench._sweep_page import sweep_page

            output.write([sweep_page(sweep)])
        case "json":
            output.write(as_json(sweep_table(sweep), "bench", sweep.warnings))
        case "jsonl":
            output.write(as_json_lines(sweep_table(sweep)))
        case "csv":
            output.write(as_csv(wide_sweep_table(sweep)))
        case "markdown" | "md":
            output.write(sweep_markdown(sweep))
        case _:
            output.write([sweep_text(sweep, output.style())])
    tell_warnings(sweep.warnings)


def write_comparison(comparison: Comparison, output: Output, top: int | None) -> None:
    from scopeline.bench._comparison import comparison_markdown, comparison_table, comparison_text

    match output.format:
        case "html":
            from scopeline.bench._comparison_page import comparison_page

            output.write([comparison_page(comparison)])
        case "json":
            output.write(as_json(comparison_table(comparison), "diff", comparison.warnings))
        case "jsonl":
            output.write(as_json_lines(comparison_table(comparison)))
        case "csv":
            output.write(as_csv(comparison_table(comparison)))
        case "markdown" | "md":
            output.write(comparison_markdown(comparison, top))
        case _:
            output.write([comparison_text(comparison, output.style(), top)])
    tell_warnings(comparison.warnings)
