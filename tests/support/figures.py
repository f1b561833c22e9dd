"""Profiles with named figures, written by hand."""

import json

from support.traces import read_bytes

SECOND = 10**9


def figure(name, value, group="counts", **more):
    return {"group": group, "name": name, "value": value, **more}


def file_with(scopes):
    """Of {path: (total_ns, figures)}, parents first. Each scope was called once, from time 0."""
    paths, entries, events = [], [], []
    for at, (path, (total, figures)) in enumerate(scopes.items()):
        above, _, name = path.rpartition("/")
        paths.append({"name": name} | ({"parent": list(scopes).index(above)} if above else {}))
        finished = {"calls": 1, "sum_ns": total, "min_ns": total, "max_ns": total}
        measure = {"total_ns": total, "finished": finished | {"histogram": [[0, 1]]}}
        ordered = sorted(figures, key=lambda one: (one["group"], one["name"]))
        entries.append({"path": at, "measure": measure | {"figures": ordered}})
        when = {"ts": 0, "dur": total / 1000}
        events.append({"ph": "X", "name": name, "pid": 1, "tid": 1, "sl": at, **when})
    header = {"version": 1, "clock": "tsc", "wall_ns": 4 * SECOND, "threads": [{"name": "main"}]}
    header |= {"paths": paths, "entries": entries, "lanes": [{}]}
    return json.dumps({"scopeline": header, "traceEvents": events}).encode()


def profile_with(scopes):
    return read_bytes(file_with(scopes))


TRAINING = {
    "step": (2 * SECOND, [figure("tokens", 8192), figure("loss", 0.75)]),
    "step/load": (SECOND // 2, [figure("rss", 5e9, "process", is_peak=True)]),
    "step/load/step": (SECOND // 4, [figure("tokens", 8)]),
    "step/load/step/empty": (0, [figure("tokens", -3)]),
    "step/load/step/empty/plain": (0, []),
}
