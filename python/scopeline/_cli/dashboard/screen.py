"""Lays out what `scopeline top` shows."""

from collections import defaultdict

from scopeline._cli.dashboard.rates import recent_interval, recent_spans, scope_rates, whole_spans
from scopeline._cli.dashboard.watcher import Snapshot, Watcher
from scopeline._model.table import Cells, Table
from scopeline._native import Style, format_duration, lay_out, paragraph, printable
from scopeline._report.formatting import duration
from scopeline._report.render.as_text import laid_out
from scopeline._report.views.findings import diagnosis_text
from scopeline._report.views.open_scopes import open_section
from scopeline._report.views.request import Request

_FINDINGS = 2
_COLUMNS = {
    "path": str,
    "calls": int,
    "calls_per_second": float,
    "mean_ns": float,
    "percent": float,
    "p50_ns": float,
    "p99_ns": float,
    "interval_ns": int,
}


def rates_table(watcher: Watcher) -> Table:
    return Table(_COLUMNS, scope_rates(watcher.spans, watcher.is_once))


def screen(watcher: Watcher, style: Style, rows: int | None) -> str:
    if not watcher.spans:
        return paragraph(f"Waiting for a checkpoint in {printable(watcher.folder)}", style)
    blocks = [paragraph(_status(watcher), style)]
    if watcher.diagnosis and watcher.diagnosis.has_evidence:
        blocks.insert(0, diagnosis_text(watcher.diagnosis, style, _FINDINGS))
        rows = rows and max(rows - blocks[0].count("\n") - 1, 2)
    open_now = sorted(
        (row for _, latest in watcher.spans for row in latest.open),
        key=lambda row: -row.open_ns,
    )[: rows and max(rows // 3, 1)]
    if rates := scope_rates(watcher.spans, watcher.is_once)[
        : rows and max(rows - len(open_now), 1)
    ]:
        heading = ["scope", "calls", "calls/s", "mean", "p50", "p99", "% wall"]
        blocks.append(lay_out(heading, list(map(_rate_line, rates)), style))
    if open_now:
        blocks.append(laid_out(open_section(open_now, Request()), style))
    blocks += (paragraph(f"Warning: {printable(text)}", style) for text in watcher.warnings)
    return "\n".join(blocks)


def _status(watcher: Watcher) -> str:
    latest = [pair[1] for pair in watcher.spans]
    by_state: dict[str, list[Snapshot]] = defaultdict(list)
    for snapshot in latest:
        by_state[snapshot.state].append(snapshot)
    counts = ", ".join(f"{len(group):,} {state}" for state, group in sorted(by_state.items()))
    newest = format_duration(min(snapshot.age for snapshot in latest))
    text = f"{printable(watcher.folder)}: {counts}; written {newest} ago."
    if silent := by_state.get("silent"):
        longest = max(silent, key=lambda snapshot: snapshot.age)
        text += f" Nothing from {longest.process['title']} for {format_duration(longest.age)}."
    period = "the whole run"
    if interval := recent_interval(watcher.spans):
        once = f"the whole run, and p50 and p99 over the latest {format_duration(interval)}"
        period = once if watcher.is_once else "the latest interval"
    return f"{text} Rates are over {period}.{_pace(watcher)}"


def _pace(watcher: Watcher) -> str:
    changes = [
        [now - then for now, then in zip(latest.steps, before.steps, strict=True)]
        for before, latest in (whole_spans if watcher.is_once else recent_spans)(watcher.spans)
    ]
    changes = [change for change in changes if change[0] > 0 and change[1] > 0]
    if not changes:
        return ""
    done = max(latest.steps[0] for _, latest in watcher.spans)
    mean = sum(change[1] for change in changes) / sum(change[0] for change in changes)
    rate = sum(samples * 1e9 / spent for _, spent, samples in changes)
    return f" {done:,} steps, {format_duration(mean)} each" + (
        f", {rate:,.1f} samples/s." if rate else "."
    )


def _rate_line(row: Cells) -> tuple[str, list[str], float]:
    times = (duration(row[key]) for key in ("mean_ns", "p50_ns", "p99_ns"))
    cells = [
        f"{row['calls']:,}",
        f"{row['calls_per_second']:,.1f}",
        *times,
        f"{row['percent']:.1f}%",
    ]
    return printable(row["path"]), cells, row["percent"] / 100
