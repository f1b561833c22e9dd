"""Sweeps and comparisons, as the commands read and write them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os.path import isfile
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


def read_results(names: Sequence[str], outputs: Sequence[Output]) -> Sweep | None:
    """All their runs as one sweep, or None if they are no benchmark results."""
    from scopeline.bench._diff.runs import members_of
    from scopeline.bench._results import joined
    from scopeline.bench._results_file import holds_sweeps, read_sweeps

    try:
        files = [file for name in names for file in members_of(name)]
    except (OSError, ValueError):
        return None
    results = [file for file in files if isfile(file) and holds_sweeps(file)]
    if not results:
        return None
    if others := [file for file in files if file not in results]:
        raise ValueError(f"{others[0]} holds no benchmark results, and {results[0]} does: give one")
    for output in outputs:
        output.check_apart_from(files)
    return joined([sweep for file in files for sweep in read_sweeps(file)])


def write_sweep(sweep: Sweep, outputs: Sequence[Output]) -> None:
    from scopeline.bench._results import sweep_as

    for output in outputs:
        output.write(sweep_as(output.format, sweep, output.style()))
    tell_warnings(sweep.warnings)


def write_comparison(comparison: Comparison, outputs: Sequence[Output], top: int | None) -> None:
    for output in outputs:
        output.write(_comparison_as(output, comparison, top))
    tell_warnings(comparison.warnings)


def _comparison_as(output: Output, comparison: Comparison, top: int | None) -> Iterable[str]:
    from scopeline.bench._comparison import comparison_markdown, comparison_table, comparison_text

    match output.format:
        case "html":
            from scopeline.bench._comparison_page import comparison_page

            return [comparison_page(comparison)]
        case "json":
            return as_json(comparison_table(comparison), "diff", comparison.warnings)
        case "jsonl":
            return as_json_lines(comparison_table(comparison))
        case "csv":
            return as_csv(comparison_table(comparison))
        case "markdown" | "md":
            return comparison_markdown(comparison, top)
        case _:
            return [comparison_text(comparison, output.style(), top)]
