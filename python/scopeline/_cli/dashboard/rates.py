"""Turns what changed between a job's checkpoints into rates."""

from collections import defaultdict

from scopeline._cli.dashboard.watcher import NOTHING, Span
from scopeline._model.spread import NO_CALLS
from scopeline._model.table import Cells


def recent_spans(pairs: list[Span]) -> list[Span]:
    """The latest interval of each running process. Until there is one, the whole run."""
    running = [pair for pair in pairs if pair[1].state == "running"]
    if all(before is NOTHING for before, _ in running):
        return [(NOTHING, latest) for _, latest in pairs]
    # Workers that last for an epoch can come and go between two checkpoints of their parent.
    leads = _leads(running)
    return running + [
        (before, latest)
        for before, latest in pairs
        if latest.state == "finished"
        and (lead := leads.get(latest.group))
        and lead[0].stamp[0] < latest.stamp[0] <= lead[1].stamp[0]
    ]


def scope_rates(pairs: list[Span]) -> list[Cells]:
    calls: dict[str, int] = defaultdict(int)
    for _, latest in pairs:
        for path, counts in latest.scopes.items():
            calls[path] += counts[0]
    sums = {path: [0.0] * 4 for path in calls}  # calls a second, share, calls, their time
    recent = dict.fromkeys(calls, NO_CALLS)
    spans = recent_spans(pairs)
    for (before, latest), wall in zip(spans, _walls(spans), strict=True):
        for path in latest.spreads.keys() & recent.keys():
            added = latest.spreads[path].since(before.spreads.get(path, NO_CALLS))
            recent[path] = recent[path].plus(added) if added.calls > 0 else recent[path]
        for path, counts in latest.scopes.items():
            earlier = before.scopes.get(path, (0, 0, 0))
            more, total, finished = (now - then for now, then in zip(counts, earlier, strict=True))
            for at, value in enumerate((more * 1e9 / wall, total / wall, more, finished)):
                sums[path][at] += max(value, 0)
    # A launcher has a file, but no scopes.
    ranks = len({latest.process.get("rank") for _, latest in spans if latest.scopes}) or 1
    rows: list[Cells] = [
        {
            "path": path,
            "calls": calls[path],
            "calls_per_second": rate,
            "mean_ns": finished / more if more else None,
            "p50_ns": recent[path].percentile(50),
            "p99_ns": recent[path].percentile(99),
            "percent": 100 * share / ranks,
        }
        for path, (rate, share, more, finished) in sums.items()
    ]
    return sorted(rows, key=lambda row: -row["percent"])


def _leads(spans: list[Span]) -> dict[tuple[str, int | None], Span]:
    """The process of each group that started the others."""
    by_age = sorted(
        spans, key=lambda span: (span[1].process.get("is_child", 0), span[1].life.start)
    )
    return {span[1].group: span for span in reversed(by_age)}


def _walls(spans: list[Span]) -> list[float]:
    """The time that each span's calls are spread over, which is the job's and not a worker's."""
    leads = _leads(spans)
    lives: dict[int | None, list[range]] = defaultdict(list)
    for (_, rank), (before, latest) in leads.items():
        if before is NOTHING:
            lives[rank].append(latest.life)
    walls: dict[tuple[str, int | None], float] = {}
    for group, (before, latest) in leads.items():
        walls[group] = latest.wall - before.wall
        if before is NOTHING:  # programs of one launch may have run one after another
            every = lives[group[1]]
            extent = max(life.stop for life in every) - min(life.start for life in every)
            walls[group] *= min(extent, sum(map(len, every))) / len(latest.life)
    return [max(latest.wall - before.wall, walls[latest.group], 1) for before, latest in spans]
