"""Small traces, made in memory."""

import io
import json
import struct

from scopeline import Profile
from scopeline._io.reading import read


def x(name, ts, dur, **more):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": 1, **more}


def mark(ph, name, ts, **more):
    return {"ph": ph, "ts": ts, "pid": 1, "tid": 1, **({"name": name} if name else {}), **more}


def named(kind, name, pid=1, **more):
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "args": {"name": name}, **more}


def kernel(name, ts, dur, correlation=None, stream=7, device=0):
    args = {"correlation": correlation, "device": device}
    return x(name, ts, dur, cat="kernel", pid=device, tid=stream, args=args)


def launch(ts, correlation):
    return x("cudaLaunchKernel", ts, 1, cat="cuda_runtime", args={"correlation": correlation})


def trace(*events, **members):
    return json.dumps({"traceEvents": events, **members}).encode()


def read_bytes(*files, **options):
    return Profile(read(map(io.BytesIO, files), **options))


def read_events(*events, **members):
    return read_bytes(trace(*events, **members))


def microseconds(profile, by="path", **options):
    """{path: (calls, total, self)}"""
    rows = profile.rows(by, **options)
    return {row.path: (row.calls, row.total_ns / 1000, row.self_ns / 1000) for row in rows}


def counters_of(profile):
    return [
        (one.name, [*struct.iter_unpack("qd", one.samples)]) for one in profile._data.counters()
    ]


def usage_of(profile):
    """[(rank, device, busy, idle, communication, exposed, summed)]"""
    return [device[:7] for device in profile._data.devices()]


def contents(profile):
    """All that can be read from a profile."""
    data = profile._data
    return {
        "rows": [profile.rows(by, threads=True) for by in ("path", "name")],
        "categories": {name: profile.rows(category=name) for name in data.categories},
        "reports": [profile.report(view, threads=True) for view in ("timeline", "paddle")],
        "events": profile.events().tolist(),
        "summary": (profile.wall_ns, profile.clock, dict(profile.dropped), profile.warnings),
        "details": (
            data.threads,
            data.streams,
            data.step_series(64),
            data.counters(),
            data.devices(),
        ),
    }
