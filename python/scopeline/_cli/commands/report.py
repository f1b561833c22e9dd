"""scopeline report"""

import os
from argparse import BooleanOptionalAction
from typing import Annotated, Literal

from scopeline._arguments import check_choice
from scopeline._cli.inputs import read_inputs
from scopeline._cli.messages import tell_warnings
from scopeline._cli.options import UsageError, argument, count, flag, format_option, option
from scopeline._cli.output import Output, OutputOption, outputs_of
from scopeline._cli.results import read_results, write_sweep
from scopeline._native import DEFAULT_TOP, ProfileData
from scopeline._report.render.as_csv import as_csv
from scopeline._report.render.as_json import as_json
from scopeline._report.render.as_markdown import as_markdown
from scopeline._report.views import VIEWS, find_view
from scopeline._report.views.request import Request

# The defaults of the mxProfileParser script.
_DEFAULT_FILE = "profile.json"
_EVERY_OP = "all"

_DEFAULT_VIEW = "timeline"


def report(
    files: Annotated[list[str] | None, argument("FILE", "*")] = None,
    view: Annotated[
        str, option("VIEW", f"One of {', '.join(VIEWS)}.", choices=VIEWS)
    ] = _DEFAULT_VIEW,
    sort: Annotated[
        Literal["calls", "total", "self", "min", "max", "ave"] | None,
        option("KEY", "Largest first by calls, total, self, min, max or ave."),
    ] = None,
    op: Annotated[
        str, option("TEXT", "Only the rows that contain this, case included.")
    ] = _EVERY_OP,
    category: Annotated[str | None, option("NAME", "Only the slices of this category.")] = None,
    device: Annotated[
        Literal["cpu", "gpu"] | None, option("cpu|gpu", "Only the slices that ran there.")
    ] = None,
    threads: Annotated[
        bool | None,
        flag(
            "--threads", "Keep threads apart, as paddle does, or merge them.", BooleanOptionalAction
        ),
    ] = None,
    top: Annotated[
        int | None,
        option(
            "N",
            f"In text, show the N largest rows; 0 shows all. By default {DEFAULT_TOP} in "
            "timeline, flat and gpu.",
            count,
        ),
    ] = None,
    iterations: Annotated[
        int, option("N", "In the mxnet view, add figures per iteration.", count)
    ] = 0,
    format: Annotated[
        Literal["text", "json", "csv", "markdown", "html"] | None,
        format_option("text, json, csv, markdown or html", "text"),
    ] = None,
    output_names: OutputOption = None,
    file: Annotated[
        list[str] | None,
        option("FILE", f"As FILE. With neither, {_DEFAULT_FILE}.", action="append"),
    ] = None,
) -> None:
    """Show where the time went in a profile or any Chrome trace.

    A FILE may be gzipped, a folder of files, or - for standard input. Several are merged.
    Saved benchmark results are drawn as `scopeline bench` draws them.

    Examples:
      scopeline report trace.json.gz
      scopeline report trace.json.gz --view flat --sort self --top 20
      scopeline report trace.json.gz -o report.html
      scopeline report ranks/ --view gpu
      scopeline report trace.json.gz --category cpu_op -o operators.csv
      scopeline report --view mxnet --file profile.json --op conv --iterations 10
      scopeline report sweep.jsonl -o sweep.html
      zstdcat trace.json.zst | scopeline report - --format json
    """
    chosen = find_view(
        view,
        sort=sort,
        category=category,
        device=device,
        threads=threads,
        iterations=iterations,
    )
    outputs = outputs_of(output_names, format)
    has_page = any(output.format == "html" for output in outputs)
    if has_page:
        _check_page_options(view, threads)
    sources = [*(files or ()), *(file or ())] or [_default_file()]
    try:
        # Another tool's shapes come with its events.
        data = read_inputs(sources, outputs, events=has_page or view == "ops")
    except ValueError:
        # Only now, since the reader of benchmark results takes long to import.
        if not (sweep := read_results(sources, outputs)):
            raise
        defaults = view == _DEFAULT_VIEW and op == _EVERY_OP and threads is None
        if not defaults or sort or category or device or top or iterations:
            raise ValueError("benchmark results take only --format and -o") from None
        write_sweep(sweep, outputs)
        return
    if category is not None:
        _check_category(category, data)

    request = Request(
        sort=sort,
        match="" if op == _EVERY_OP else op,
        category=category or "",
        device=device,
        threads=threads,
        top=chosen.top if top is None else top or None,
        iterations=iterations or None,
    )
    for output in outputs:
        style = output.style()
        style.unfold = "--top 0"
        _write(data, view, request._replace(style=style), output, sources)
    tell_warnings(data.warnings)


def _write(
    data: ProfileData, view: str, request: Request, output: Output, sources: list[str]
) -> None:
    chosen = VIEWS[view]
    match output.format:
        case "html":
            from scopeline._report.html.profile_page import profile_page

            by_name = view == "flat"
            output.write([profile_page(data, request, sources=sources, by_name=by_name)])
        case "json":
            output.write(as_json(chosen.table(data, request), view, data.warnings))
        case "csv":
            output.write(as_csv(chosen.table(data, request)))
        case "markdown" | "md":
            output.write(as_markdown(chosen.table(data, request)))
        case _:
            output.write([chosen.text(data, request)])


def _default_file() -> str:
    if not os.path.exists(_DEFAULT_FILE):
        raise ValueError(f"there is no {_DEFAULT_FILE} here: name a file, or - for standard input")
    return _DEFAULT_FILE


def _check_page_options(view: str, threads: bool | None) -> None:
    if view not in ("timeline", "flat"):
        message = "an HTML page has its own sections: leave it out, or choose timeline or flat"
        raise UsageError(message, "--view")
    if threads:
        message = "an HTML page keeps threads apart in its timeline only: leave it out"
        raise UsageError(message, "--threads")


def _check_category(category: str, data: ProfileData) -> None:
    known = {name for names in data.categories for name in names.split(",") if name}
    if not known:
        raise ValueError("no slice here has a category: leave out --category")
    check_choice("category", category, sorted(known))
