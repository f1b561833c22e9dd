"""Sampled Python stacks, which a profile holds as the names of its evidence figures.

A name is a line with the state, and then a line for each frame: a mark for its role, and its
function, file and line between tabs. An empty file is that of the frame before.
`csrc/collectors/samples/stack_name.cpp` writes them.
"""

from typing import NamedTuple

UNTRACKED = "(untracked)"
START_UP, STEPS, AFTER = "_start-up", "_steps", "_after"
#: These hold each sample once. `_step N` is a copy of a part of `_steps`.
GROUPS = START_UP, STEPS, AFTER
STATES = "running", "waiting", "gil", "device"

_OWN, _ENTRY, _LEAF = "=><"


class Frame(NamedTuple):
    function: str  # qualified
    file: str  # as co_filename
    line: int  # 0 if it is not kept


class Stack(NamedTuple):
    state: str  # one of STATES
    own: tuple[Frame, ...]  # the innermost 8 frames of the user's code, outermost first
    entry: Frame | None  # the library function that they called, or else the outermost
    leaf: Frame | None  # the innermost frame, if that is a library's
    is_import: bool


def parse_stack(name: str) -> Stack:
    """A name that is damaged, or that stands for the stacks past the cap, has no frames."""
    state, _, mark = name.partition("\n")[0].partition(" ")
    if state not in STATES:
        return Stack("running", (), None, None, False)
    frames: dict[str, list[Frame]] = {_OWN: [], _ENTRY: [], _LEAF: []}
    for role, frame in _marked_frames(name):
        frames[role].append(frame)
    entry, leaf = (frames[role][0] if frames[role] else None for role in (_ENTRY, _LEAF))
    return Stack(state, tuple(frames[_OWN]), entry, leaf, mark == "import")


def parse_whole_stack(name: str) -> list[tuple[Frame, bool]]:
    """Outermost first, each with whether it is the user's."""
    return [(frame, role == _OWN) for role, frame in _marked_frames(name)]


def _marked_frames(name: str) -> list[tuple[str, Frame]]:
    frames, file = [], ""
    try:
        for line in name.split("\n")[1:]:
            function, given, number = line[1:].split("\t")
            file = given or file
            frames.append((line[0], Frame(function, file, int(number or 0))))
    except ValueError:
        return []
    return frames if all(role in (_OWN, _ENTRY, _LEAF) for role, _ in frames) else []
