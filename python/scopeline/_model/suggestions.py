"""The error for a path that a profile does not have."""

import heapq
from difflib import SequenceMatcher

_SHOWN = 5
_COMPARED = 200


def unknown_path(path: str | tuple[str, ...], known: list[str]) -> KeyError:
    if not known:
        return KeyError(f"no row {path!r}: the profile is empty")
    wanted = path if isinstance(path, str) else "/".join(map(str, path))
    return KeyError(f"no row {path!r}; nearest: {', '.join(map(repr, _nearest(wanted, known)))}")


def _nearest(wanted: str, known: list[str]) -> list[str]:
    # A full comparison is slow, so shared triples of letters pick the candidates.
    triples = {wanted[at : at + 3] for at in range(min(len(wanted), 64))}
    candidates = heapq.nlargest(
        _COMPARED, known, key=lambda path: (sum(part in path for part in triples), -len(path))
    )

    def closeness(path: str) -> tuple[bool, float]:
        return path.endswith("/" + wanted), SequenceMatcher(
            None, wanted[-200:], path[-200:]
        ).ratio()

    return heapq.nlargest(_SHOWN, candidates, key=closeness)
