"""scopeline diff"""

from __future__ import annotations

import glob
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Annotated, Literal

from scopeline._cli.messages import tell
from scopeline._cli.options import UsageError, argument, count, option, percentage
from scopeline._cli.output import OutputOption, outputs_of
from scopeline._cli.results import FormatOption, write_comparison
from scopeline._native import DEFAULT_TOP

if TYPE_CHECKING:
    from scopeline.bench import Change, Comparison

_NAMED = 3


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
        float | None, option("N%", "Exit with 1 if a scope is slower by more.", percentage)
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

    failing, doubtful = ([], []) if fail_over is None else _over(comparison, fail_over)
    if doubtful:
        warnings.append(f"Over the limit, but more runs are needed to tell: {_named(doubtful)}.")
    comparison = replace(comparison, warnings=(*warnings, *comparison.warnings))
    write_comparison(comparison, outputs, top or None)
    if fail_over is not None and all(change.ratio is None for change in comparison.changes):
        raise ValueError("--fail-over had nothing to check")
    if fail_over is not None and failing:
        tell("failed", f"slower by over {100 * fail_over:g}%: {_named(failing)}")
        return 1
    return 0


def _over(comparison: Comparison, limit: float) -> tuple[list[Change], list[Change]]:
    """Those that fail, and those that may be noise. With one run, the figure alone decides."""
    failing_verdict = "slower" if min(comparison._samples) > 1 else "unknown"
    over = [change for change in comparison.changes if round((change.ratio or 0) - 1, 9) > limit]
    over.sort(key=lambda change: -(change.ratio or 0))
    return (
        [change for change in over if change.verdict == failing_verdict],
        [change for change in over if change.verdict != failing_verdict],
    )


def _named(changes: list[Change]) -> str:
    from scopeline.bench._comparison import label_of, percent_change

    names = [
        f"{change._cell or ''} {label_of(change)} {percent_change(change.ratio or 0)}".lstrip()
        for change in changes[:_NAMED]
    ]
    return ", ".join(names) + f" and {len(changes) - _NAMED:,} more" * (len(changes) > _NAMED)
