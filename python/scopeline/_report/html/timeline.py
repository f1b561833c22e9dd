"""Events and counters for the page's timeline, thinned to its budget."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scopeline._model.events import PLACED, SAMPLE
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import counted, duration
from scopeline._report.html.budget import Budget
from scopeline._report.html.recordings import Recordings

Events = NDArray[np.void]

_MIXED = -1  # the path of a block whose calls have several


@dataclass
class Timeline:
    events: int = 0
    lanes: list[dict[str, Any]] = field(default_factory=list)
    counters: list[dict[str, Any]] = field(default_factory=list)
    paths: set[int] = field(default_factory=set)
    thinned: list[str] = field(default_factory=list)


def timeline_of(data: ProfileData, recordings: Recordings, budget: Budget) -> Timeline:
    lanes, raw = data.placed_events()
    events = np.frombuffer(raw, PLACED)
    timeline = Timeline(len(events))
    if len(events):
        titles = recordings.lane_titles(lanes, events["lane"])
        heads = [
            {"title": printable(titles[at]), "kind": lane.kind} for at, lane in enumerate(lanes)
        ]
        events = _shallow(_of_busiest_lanes(events, budget, timeline), budget, timeline)
        _add_lanes(events, heads, budget, timeline)
    _add_counters(data, budget, timeline)
    return timeline


def _of_busiest_lanes(events: Events, budget: Budget, timeline: Timeline) -> Events:
    busy = np.bincount(events["lane"], events["duration"] * (events["depth"] == 0))
    if len(busy) <= budget.lanes:
        return events
    timeline.thinned.append(f"The timeline has the {budget.lanes} busiest of {len(busy):,} lanes.")
    return events[np.isin(events["lane"], np.argsort(-busy, kind="stable")[: budget.lanes])]


def _shallow(events: Events, budget: Budget, timeline: Timeline) -> Events:
    kept = events["depth"] < budget.depth
    if kept.all():
        return events
    deep = counted(int((~kept).sum()), "call")
    timeline.thinned.append(f"The timeline leaves out {deep} more than {budget.depth} deep.")
    return events[kept]


def _add_lanes(
    events: Events, heads: list[dict[str, str]], budget: Budget, timeline: Timeline
) -> None:
    levels = events["lane"].astype(np.int64) * budget.depth + events["depth"]
    order = np.argsort(levels, kind="stable")
    events, levels = events[order], levels[order]
    new_level = np.diff(levels, prepend=-1) != 0
    grain, firsts = _blocks(events, new_level, budget.slices)
    calls = np.diff(firsts, append=len(events))
    if len(firsts) < len(events):
        timeline.thinned.append(
            f"In the timeline, calls under {duration(grain)} that start close together are drawn "
            f"as one block: {int(calls[calls > 1].sum()):,} of {timeline.events:,} calls."
        )

    starts = events["start"][firsts]
    ends = np.maximum.reduceat(events["start"] + events["duration"], firsts)
    paths = np.minimum.reduceat(events["path"], firsts).astype(np.int64)
    paths[paths != np.maximum.reduceat(events["path"], firsts)] = _MIXED
    timeline.paths = set(np.unique(paths).tolist()) - {_MIXED}
    for slices in np.split(np.arange(len(firsts)), np.flatnonzero(new_level[firsts])[1:]):
        first = events[firsts[slices[0]]]
        if first["depth"] == 0:
            timeline.lanes.append({**heads[first["lane"]], "levels": []})
        level = {
            "starts": np.diff(starts[slices], prepend=0),  # differences pack tighter
            "durations": ends[slices] - starts[slices],
            "paths": paths[slices],
            "calls": calls[slices],
            "open": np.flatnonzero(events["open"][firsts[slices]]),
        }
        timeline.lanes[-1]["levels"].append({key: cells.tolist() for key, cells in level.items()})


def _blocks(
    events: Events, new_level: NDArray[np.bool_], most: int
) -> tuple[int, NDArray[np.intp]]:
    """Joins the calls shorter than a grain that start within the same grain of time.

    Leaving calls out instead would show idle time where there was none. Returns the finest round
    grain that fits, and the first call of each block.
    """
    starts = events["start"] - events["start"].min()
    durations = np.where(events["open"], np.iinfo(np.int64).max, events["duration"])
    longest = int((starts + events["duration"]).max())
    grains = [0, *(lead * 10**power for power in range(19) for lead in (1, 2, 5))]
    grains = [grain for grain in grains if grain <= 3 * longest + 1]

    def firsts(grain: int) -> NDArray[np.intp]:
        is_long = durations >= grain
        begins = new_level | is_long
        begins[1:] |= is_long[:-1] | (np.diff(starts // max(grain, 1)) != 0)
        return np.flatnonzero(begins)

    if len(events) <= most:
        return 0, firsts(0)
    fitting = bisect_left(grains, True, hi=len(grains) - 1, key=lambda at: len(firsts(at)) <= most)
    return grains[fitting], firsts(grains[fitting])


def _add_counters(data: ProfileData, budget: Budget, timeline: Timeline) -> None:
    counters = [one for one in data.counters() if one.samples]
    if len(counters) > budget.counters:
        timeline.thinned.append(
            f"The timeline has the first {budget.counters} of {len(counters):,} counters."
        )
    thinned = 0
    for counter in counters[: budget.counters]:
        samples = np.frombuffer(counter.samples, SAMPLE)
        values = samples["value"]
        limits = {"lowest": float(values.min()), "highest": float(values.max())}
        if len(samples) > budget.samples:
            samples, thinned = samples[_outline(values, budget.samples)], thinned + 1
        series = {"times": samples["time"].tolist(), "values": samples["value"].tolist()}
        timeline.counters.append({"title": printable(counter.title), **limits, **series})
    if thinned:
        timeline.thinned.append(
            f"The timeline has only the peaks and troughs of {counted(thinned, 'counter')} with "
            f"more than {budget.samples:,} samples."
        )


def _outline(values: NDArray[np.float64], most: int) -> list[int]:
    """Of each stretch the extremes, and the last value, which holds until the next sample."""
    kept = {0}
    for stretch in np.array_split(np.arange(len(values)), (most - 1) // 3):
        kept.update(
            int(stretch[at]) for at in (values[stretch].argmin(), values[stretch].argmax(), -1)
        )
    return sorted(kept)
