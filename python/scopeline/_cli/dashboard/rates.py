"""Turns what changed between a job's checkpoints into rates."""

from collections import defaultdict

from scopeline._cli.dashboard.watcher import NOTHING, Span
from scopeline._model.spread import NO_CALLS, Spread
from scopeline._model.table import Cells


def whole_spans(pairs: list[Span]) -> list[Span]:
    return [(NOTHING, latest) for _, latest in pairs]


def recent_spans(pairs: list[Span]) -> list[Span]:
    """The latest interval of each running process. Until there is one, the whole run."""
    running = [pair for pair in pairs if pair[1].state == "running"]
    if all(before is NOTHING for before, _ in running):
        return whole_spans(pairs)
    # Workers that last for an epoch can come and go between two checkpoints of their parent.
    leads = _leads(running)
    return running + [
        (before, latest)
        for before, latest in pairs
        if latest.state == "finished"
        and (lead := leads.get(latest.group))
        and lead[0].stamp[0] < latest.stamp[0] <= lead[1].stamp[0]
    ]


def scope_rates(pairs: list[Span], of_whole_run: bool) -> list[Cells]:
    """Percentiles are recent in any case."""
    calls: dict[str, int] = defaultdict(int)
    for _, latest in pairs:
        for path, counts in latest.scopes.items():
            calls[path] += counts[0]
    sums = {path: [0.0] * 4 for path in calls}  # calls a second, share, calls, their time
    recent, interval = _recent_spreads(pairs), recent_interval(pairs)
    spans = whole_spans(pairs) if of_whole_run else recent_spans(pairs)
    for (before, latest), wall in zip(spans, _walls(spans), strict=True):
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
            "percent": 100 * share / ranks,
            "p50_ns": recent[path].percentile(50),
            "p99_ns": recent[path].percentile(99),
            "interval_ns": interval,
        }
        for path, (rate, share, more, finished) in sums.items()
    ]
    return sorted(rows, key=lambda row: -row["percent"])


def _recent_spreads(pairs: list[Span]) -> defaultdict[str, Spread]:
    spreads: defaultdict[str, Spread] = defaultdict(lambda: NO_CALLS)
    for before, latest in recent_spans(pairs):
        for path, spread in latest.spreads.items():
            if (added := spread.since(before.spreads.get(path, NO_CALLS))).calls > 0:
                spreads[path] = spreads[path].plus(added)
    return spreads


def recent_interval(pairs: list[Span]) -> int | None:
    """None while there is only the whole run."""
    walls = (new.wall - old.wall for old, new in recent_spans(pairs) if old is not NOTHING)
    return max(walls, default=None)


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
