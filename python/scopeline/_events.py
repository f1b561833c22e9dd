"""A profile's events as a NumPy array."""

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
        ("track", "u4"),
        ("stream", "i4"),
    ],
    align=True,
)
_PUBLIC = np.dtype(
    [
        ("path", "O"),
        ("start_ns", "i8"),
        ("duration_ns", "i8"),
        ("thread", "i4"),
        ("track", "i4"),
        ("stream", "O"),
    ]
)


def native_events(data: ProfileData) -> NDArray[np.void]:
    return np.frombuffer(data.events(), _NATIVE)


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
    for field in ("start_ns", "duration_ns", "thread", "track"):
        table[field] = native[field]
    return table
