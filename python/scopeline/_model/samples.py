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

_OWN, _CALLED, _ENTRY, _LEAF = _ROLES = "=+><"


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
    called: tuple[int, ...] = ()  # those of `own` that torch called, as it does forward() or a hook
    is_event_loop: bool = False  # the user's frames only started it


def parse_stack(name: str) -> Stack:
    """A name that is damaged, or that stands for the stacks past the cap, has no frames."""
    state, _, mark = name.partition("\n")[0].partition(" ")
    if state not in STATES:
        return Stack("running", (), None, None, False)
    frames = _marked_frames(name)
    own = [(role, frame) for role, frame in frames if role in (_OWN, _CALLED)]
    called = tuple(at for at, (role, _) in enumerate(own) if role == _CALLED)
    entry, leaf = (dict(frames).get(role) for role in (_ENTRY, _LEAF))
    users = tuple(frame for _, frame in own)
    return Stack(state, users, entry, leaf, mark == "import", called, mark == "loop")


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
    return frames if all(role in _ROLES for role, _ in frames) else []
