"""Single calls, and how each differs from the typical one."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from scopeline._model.records import SlowCall
from scopeline._model.row import Row
from scopeline._model.selection import make_query, select
from scopeline._native import ProfileData

Parts = tuple[str, ...]
Label = str | int | float | bool | None

_MOST_OF_IT = 0.6


class Difference(NamedTuple):
    """One scope in one call. Times are totals."""

    parts: Parts  # from the call's own scope down
    calls: int
    total_ns: int
    typical_ns: float | None  # None if there is no other call to go by

    @property
    def extra_ns(self) -> float | None:
        return None if self.typical_ns is None else self.total_ns - self.typical_ns


def tags_of(call: SlowCall) -> dict[str, Label]:
    tags: dict[str, Label] = {}
    for name, value, is_literal in call.tags:
        tags[name] = value
        with suppress(ValueError, RecursionError):  # a file can be edited
            if is_literal and isinstance(parsed := json.loads(value), Label):
                tags[name] = parsed
    return tags


def rows_by_parts(data: ProfileData) -> dict[Parts, Row]:
    """In tree order."""
    return {
        row.parts: row
        for row in select(data, make_query("path", None, tree=True, merge_devices=True))
    }


def differences(
    rows: dict[Parts, Row], path: Parts, slowest: Sequence[SlowCall]
) -> list[list[Difference]]:
    """The typical call is the mean of all but the slowest, or of the others if there are few."""
    trees = [rows_by_parts(call.data) for call in slowest]
    whole = [tree for tree, call in zip(trees, slowest, strict=True) if not call.is_partial]
    root = rows[path]

    def compared(tree: dict[Parts, Row], call: SlowCall) -> list[Difference]:
        left_out = whole if root.calls > 2 * len(whole) else [tree]
        others = 0 if call.is_partial else root.calls - len(left_out)
        times: Counter[Parts] = Counter()
        for one in left_out:
            times.update({parts: row.total_ns for parts, row in one.items()})

        def typical(parts: Parts) -> float | None:
            row = rows.get(path[:-1] + parts)
            finished = (row.mean_ns or 0) * row.calls if row else 0
            return max(finished - times[parts], 0) / others if others > 0 else None

        return [
            Difference(parts, row.calls, row.total_ns, typical(parts))
            for parts, row in tree.items()
        ]

    return list(map(compared, trees, slowest))


def cause_among(scopes: Sequence[Difference]) -> Difference | None:
    """The innermost scope that has most of the call's extra time."""
    extra = scopes[0].extra_ns if scopes else None
    if not extra or extra < 0:
        return None
    causes = [one for one in scopes if (one.extra_ns or 0) >= _MOST_OF_IT * extra]
    return max(causes, key=lambda one: (len(one.parts), one.extra_ns))
