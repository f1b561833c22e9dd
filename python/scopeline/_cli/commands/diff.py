"""scopeline diff"""

import glob
from dataclasses import replace
from itertools import product
from typing import Annotated, Literal

from scopeline._cli.messages import tell
from scopeline._cli.options import UsageError, argument, count, option, percentage
from scopeline._cli.output import OutputOption, outputs_of
from scopeline._cli.results import FormatOption, write_comparison
from scopeline._native import DEFAULT_TOP

_CANNOT_TELL = 3


def diff(
    before: Annotated[str, argument("BEFORE")],
    after: Annotated[str, argument("AFTER")],
    per: Annotated[
        Literal["call", "step", "run"] | None,
        option("UNIT", "call, step or run. By default step, if there are any."),
    ] = None,
    step: Annotated[str | None, option("SCOPE", "Count this scope's calls as the steps.")] = None,
    by: Annotated[Literal["path", "name"], option("path|name", "How scopes are matched.")] = "path",
    op: Annotated[str | None, option("TEXT", "Only the scopes that contain this.")] = None,
    ignore_under: Annotated[
        float | None, option("N%", "Leave out scopes of a smaller share.", percentage)
    ] = None,
    fail_over: Annotated[
        float | None,
        option(
            "N%",
            "Exit with 1 if anything is slower by more, or 3 if noise leaves that open.",
            percentage,
        ),
    ] = None,
    top: Annotated[
        int, option("N", "In text and Markdown, show N scopes; 0 shows all.", count)
    ] = DEFAULT_TOP,
    format: FormatOption = None,
    output_names: OutputOption = None,
) -> int:
    """Show what changed between profiles, traces or benchmark results.

    Each side is a file, or a folder or quoted pattern of several runs. With several runs a side,
    each change gets an interval and a verdict, at a 1% chance of any false alarm.

    Examples:
      scopeline diff before.json after.json
      scopeline diff main/ branch/ --fail-over 5% -o comment.md
      scopeline diff 'old-*.json.gz' 'new-*.json.gz' --by name --per step
    """
    from scopeline.bench._diff import compare_runs
    from scopeline.bench._diff.changes import Selection
    from scopeline.bench._diff.gate import gated
    from scopeline.bench._diff.runs import members_of, read_runs

    if step and per not in (None, "step"):
        raise UsageError(f"it has no use with --per {per}", "--step")
    outputs = outputs_of(output_names, format)
    members = members_of(before), members_of(after)
    for name, output in product([*members[0], *members[1]], outputs):
        output.check_apart_from([name, *glob.glob(f"{glob.escape(name)}/*")])
    warnings: list[str] = []
    old, new = (read_runs(side, warnings.append) for side in members)
    comparison = compare_runs(old, new, Selection(per, step, by, op or "", ignore_under or 0))

    sides = before, after
    comparison = replace(comparison, warnings=(*warnings, *comparison.warnings), _sides=sides)
    if fail_over is not None:
        if all(change.ratio is None for change in comparison.changes):
            raise ValueError("--fail-over has nothing to check: the sides have nothing in common")
        comparison = gated(comparison, fail_over)
    write_comparison(comparison, outputs, top or None)
    gate = comparison._gate
    if gate is None or gate.outcome == "passed":
        return 0
    tell(gate.outcome, gate.reason)
    return 1 if gate.outcome == "failed" else _CANNOT_TELL
