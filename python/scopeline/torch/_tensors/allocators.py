"""Has the runtime follow the allocators for as long as anyone needs that."""

import atexit

from scopeline._native import follow_tensors
from scopeline.torch._patches import Patches

_users: set[Patches] = set()


def follow_allocators(patches: Patches) -> None:
    """Until they are undone."""
    if not follow_tensors(True):
        raise RuntimeError("its allocators cannot be followed")
    _users.add(patches)
    patches.on_undo(lambda: _leave(patches))


def is_following() -> bool:
    return bool(_users)


def _leave(patches: Patches) -> None:
    _users.discard(patches)
    if not _users:
        follow_tensors(False)


# A daemon thread may allocate while the interpreter frees its frames.
atexit.register(lambda: _users and follow_tensors(False))
