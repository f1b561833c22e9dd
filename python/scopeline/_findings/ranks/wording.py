"""Ranks and stacks as findings name them."""

from collections.abc import Iterable
from itertools import groupby
from os.path import basename

from scopeline._model.samples import Frame

_MOST_RANGES, _OWN_FRAMES, _LIBRARY_FRAMES = 6, 6, 2


def ranks_named(ranks: Iterable[int | None]) -> str:
    """As in "rank 3" or "ranks 0, 2-7"."""
    numbers = sorted(rank for rank in ranks if rank is not None)
    if not numbers:
        return "the process"
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    parts = [f"{run[0]}-{run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs]
    more = sum(map(len, runs[_MOST_RANGES:]))
    listed = ", ".join(parts[:_MOST_RANGES]) + f" and {more:,} more" * bool(more)
    return f"rank{'s' * (len(numbers) > 1)} {listed}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def telling_frames(frames: list[tuple[Frame, bool]]) -> list[str]:
    """The user's innermost, the library call that they made, and where that has got to."""
    own = [at for at, (_, is_own) in enumerate(frames) if is_own]
    called = range(own[-1] + 1 if own else 0, len(frames))
    kept = {*own[-_OWN_FRAMES:], *called[:1], *called[-_LIBRARY_FRAMES:]}
    chosen = (frames[at][0] for at in sorted(kept))
    return [f"{one.function} ({basename(one.file)}:{one.line})" for one in chosen]
