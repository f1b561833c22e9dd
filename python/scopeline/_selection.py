"""Asks the native profile for rows."""

from __future__ import annotations

from scopeline._native import GROUPINGS, SORT_KEYS, ProfileData, Query
from scopeline._row import Row, make_row


def make_query(
    by: str,
    sort: str | None,
    *,
    tree: bool = False,
    threads: bool = False,
    by_gpu: bool = False,
    match: str = "",
) -> Query:
    return Query(
        GROUPINGS.index(by), SORT_KEYS.index(sort or "total"), tree, threads, by_gpu, match
    )


def select(data: ProfileData, query: Query) -> list[Row]:
    values = data.rows(query)
    values.reverse()  # each tuple is freed as its row is made
    return [make_row(values.pop()) for _ in range(len(values))]
