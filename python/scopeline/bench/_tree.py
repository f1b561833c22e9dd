"""Puts the scopes of several profiles in one order."""

from collections.abc import Iterable

Parts = tuple[str, ...]


def tree_order(paths: Iterable[Parts]) -> list[Parts]:
    """Each path once, under its parent. Siblings stay in the order of their first appearance."""
    distinct = dict.fromkeys(paths)
    places: dict[Parts, int] = {}

    def place(parts: Parts) -> list[int]:
        return [places.setdefault(parts[: depth + 1], len(places)) for depth in range(len(parts))]

    return sorted(distinct, key=place)
