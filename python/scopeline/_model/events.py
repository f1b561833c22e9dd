"""What is too numerous for records: a profile's events and counters, as NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

from scopeline._native import ProfileData

# struct Event, in csrc/profile/profile.hpp.
_NATIVE = np.dtype(
    [
        ("start_ns", "i8"),
        ("duration_ns", "i8"),
        ("path", "u4"),
        ("thread", "u4"),
        ("track", "u4"),  # with `open` in its top bit
        ("stream", "i4"),
        ("category", "u4"),
    ],
    align=True,
)
# struct Placed, in csrc/bindings/results/event_data.cpp.
PLACED = np.dtype(
    [("start", "i8"), ("duration", "i8")]
    + [(name, "u4") for name in ("path", "lane", "depth", "open")]
)
SAMPLE = np.dtype([("time", "i8"), ("value", "f8")])
_PUBLIC = np.dtype(
    [
        ("path", "O"),
        ("start_ns", "i8"),
        ("duration_ns", "i8"),
        ("thread", "i4"),
        ("track", "i4"),
        ("stream", "O"),
        ("open", "?"),
    ]
)


def native_events(data: ProfileData) -> NDArray[np.void]:
    return np.frombuffer(data.events(), _NATIVE)


def open_and_track(native: NDArray[np.void]) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    is_open, track = np.divmod(native["track"].astype(np.int64), 1 << 31)
    return is_open.astype(bool), track


def event_order(native: NDArray[np.void]) -> NDArray[np.intp]:
    # A parent comes before a child that starts with it: it is no shorter, and its path is older.
    ties = (native[field] for field in ("stream", "track", "thread", "path"))
    return np.lexsort((*ties, -native["duration_ns"], native["start_ns"]))


def event_table(data: ProfileData) -> NDArray[np.void]:
    native = native_events(data)
    native = native[event_order(native)]
    table = np.empty(len(native), _PUBLIC)
    table["path"] = np.array(data.paths(), dtype=object)[native["path"]]
    table["stream"] = np.array([*data.streams, None], dtype=object)[native["stream"]]  # none is -1
    table["open"], table["track"] = open_and_track(native)
    for field in ("start_ns", "duration_ns", "thread"):
        table[field] = native[field]
    return table
