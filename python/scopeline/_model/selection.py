"""Asks the native profile for rows."""

from __future__ import annotations

from scopeline._model.row import Figure, GpuTimes, Row
from scopeline._native import DEVICES, GROUPINGS, SORT_KEYS, ProfileData, Query


def make_query(
    by: str,
    sort: str | None,
    *,
    tree: bool = False,
    threads: bool = False,
    by_gpu: bool = False,
    match: str = "",
    category: str = "",
    device: str | None = None,
    merge_devices: bool = False,
) -> Query:
    grouping, key = GROUPINGS.index(by), SORT_KEYS.index(sort or "total")
    devices = DEVICES.index(device or ("merged" if merge_devices else "both"))
    return Query(grouping, key, tree, threads, by_gpu, match, category, devices)


def select(data: ProfileData, query: Query) -> list[Row]:
    return data.rows(query, Row, GpuTimes, Figure)


def has_kernels(data: ProfileData) -> bool:
    return any(thread.device == "gpu" for thread in data.threads)


def gpu_rows(data: ProfileData, by: str) -> list[Row]:
    """Rows whose self times add up to all GPU work: imported kernels, or else timed scopes."""
    if has_kernels(data):
        return select(data, make_query(by, None, tree=True, device="gpu"))
    return [row for row in select(data, make_query(by, None, tree=True)) if row.gpu]
