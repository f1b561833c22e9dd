"""Parquet, for DuckDB and Spark: a row for each event."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from scopeline._model.events import event_order, native_events, open_and_track
from scopeline._native import ProfileData
from scopeline._optional import needing

with needing("pyarrow", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_BATCH = 65536  # paths are long, so only a batch has them spelled out at a time
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("name", "path", "category", "device"), pa.string()),
        **dict.fromkeys(("start_ns", "duration_ns", "rank", "thread"), pa.int64()),
        "thread_name": pa.string(),
        "track": pa.int64(),
        "stream": pa.string(),
        "open": pa.bool_(),
    }
)


def write_parquet(data: ProfileData, file: BinaryIO) -> None:
    events = native_events(data)
    order = event_order(events)
    event_categories = np.frombuffer(data.event_categories(), np.int32)
    names, paths = _texts(data.names()), _texts(data.paths())
    categories, streams = _texts(data.categories), _texts(data.streams)
    thread_names = _texts(thread.title for thread in data.threads)
    ranks = pa.array([thread.rank for thread in data.threads], pa.int64())

    with pq.ParquetWriter(file, _SCHEMA) as writer:
        for first in range(0, len(order), _BATCH):
            positions = order[first : first + _BATCH]
            batch = events[positions]
            columns = {
                **{key: batch[key] for key in ("start_ns", "duration_ns", "thread")},
                **dict(zip(("open", "track"), open_and_track(batch), strict=True)),
                "name": names.take(batch["path"]),
                "path": paths.take(batch["path"]),
                "category": _lookup(categories, event_categories[positions]),
                "device": np.where(batch["stream"] < 0, "cpu", "gpu"),
                "rank": ranks.take(batch["thread"]),
                "thread_name": thread_names.take(batch["thread"]),
                "stream": _lookup(streams, batch["stream"]),
            }
            writer.write_table(pa.table(columns, _SCHEMA))


def _texts(texts: Iterable[str]) -> pa.Array:
    # Parquet's text is UTF-8, which has no lone surrogates.
    return pa.array([text.encode("utf-8", "backslashreplace") for text in texts], pa.string())


def _lookup(values: pa.Array, positions: NDArray[np.int32]) -> pa.Array:
    return values.take(pa.array(positions, mask=positions < 0))
