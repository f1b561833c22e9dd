"""Sums by name with other JSON parsers, each used in its fastest way. None of them nests."""

import importlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from harness import skipped

Sums = dict[str, float]
Peer = Callable[[Path], Sums]


def sums_of(events: Iterable[Any]) -> Sums:
    sums: Sums = defaultdict(float)
    for event in events:
        if event["ph"] == "X":
            sums[event["name"]] += event["dur"]
    return sums


def with_orjson(orjson: Any) -> Peer:
    return lambda path: sums_of(orjson.loads(path.read_bytes())["traceEvents"])


def with_simdjson(simdjson: Any) -> Peer:
    return lambda path: sums_of(simdjson.Parser().load(str(path))["traceEvents"])


def with_msgspec(msgspec: Any) -> Peer:
    event = msgspec.defstruct("Event", [("ph", str), ("name", str), ("dur", float, 0.0)], gc=False)
    trace = msgspec.defstruct("Trace", [("traceEvents", list.__class_getitem__(event))])
    decoder = msgspec.json.Decoder(trace)

    def read(path: Path) -> Sums:
        sums: Sums = defaultdict(float)
        for event in decoder.decode(path.read_bytes()).traceEvents:
            if event.ph == "X":
                sums[event.name] += event.dur
        return sums

    return read


def installed_peers() -> dict[str, Peer]:
    peers: dict[str, Peer] = {
        "json": lambda path: sums_of(json.loads(path.read_bytes())["traceEvents"])
    }
    makers = {"orjson": with_orjson, "simdjson": with_simdjson, "msgspec": with_msgspec}
    for name, make in makers.items():
        try:
            peers[name] = make(importlib.import_module(name))
        except ImportError as error:
            skipped(name, error)
    return peers
