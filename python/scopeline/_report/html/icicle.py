"""Stacks the parts of a whole in bars, each scope's parts under it."""

from collections.abc import Iterable
from dataclasses import dataclass

Parts = tuple[str, ...]

_NARROWEST = 0.2  # in percent


@dataclass(frozen=True)
class Piece:
    parts: Parts
    size: float
    figure: str
    title: str
    style: str  # a class


@dataclass(frozen=True)
class Icicle:
    placed: list[tuple[Piece, int, float, float]]  # level, left and width, in percent
    levels: int


def icicle(pieces: Iterable[Piece], whole: float, most_levels: int) -> Icicle:
    """Where parts add up to more than what holds them, as threads do, they shrink to fit it."""
    children: dict[Parts, list[Piece]] = {}
    for piece in pieces:
        children.setdefault(piece.parts[:-1], []).append(piece)
    placed = []

    def place(parent: Parts, size: float, left: float, width: float) -> None:
        under = children.get(parent, []) if len(parent) < most_levels else []
        scale = width / (max(size, sum(piece.size for piece in under)) or 1)
        for piece in under:
            if piece.size * scale >= _NARROWEST:
                placed.append((piece, len(parent), round(left, 3), round(piece.size * scale, 3)))
                place(piece.parts, piece.size, left, piece.size * scale)
            left += piece.size * scale

    place((), whole, 0, 100)
    return Icicle(placed, max((level + 1 for _, level, _, _ in placed), default=0))
