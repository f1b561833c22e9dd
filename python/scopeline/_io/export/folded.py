"""Folded stacks, for speedscope and flame graph tools: `outer;inner <self time in ns>`."""

import re
from collections.abc import Iterator

from scopeline._model.selection import gpu_rows, make_query, select
from scopeline._native import ProfileData, printable


def folded_stacks(data: ProfileData, device: str) -> Iterator[str]:
    """The times of one device only, since a flame graph adds up whatever it is given."""
    if device == "gpu":
        weights = ((row, (row.gpu or row).self_ns) for row in gpu_rows(data, "path"))
    else:
        rows = select(data, make_query("path", None, tree=True, device="cpu"))
        weights = ((row, row.self_ns) for row in rows)
    for row, nanoseconds in weights:
        if nanoseconds > 0:
            yield f"{';'.join(map(_frame, row.parts))} {nanoseconds}\n"


def _frame(name: str) -> str:
    """The format has no escapes, and flamegraph.pl reads the end of `layer 1` as a count."""
    return re.sub(r" (?=\d+(\.\d*)?$)", "_", printable(name).replace(";", ","))
