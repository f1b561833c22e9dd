"""Joins the profiles of a job's ranks, with no shared disk."""

from __future__ import annotations

import time

import torch.distributed as dist

from scopeline._build import IS_PURE
from scopeline._native import Reader
from scopeline._profile import Profile

_ROUNDS = 8


def gather(
    profile: Profile, *, dst: int = 0, group: dist.ProcessGroup | None = None
) -> Profile | None:
    """Returns the merged profile of every rank on rank `dst`, and None on the others.

    It is a collective: every rank of the group must call it, once its recording is over. It also
    compares the hosts' clocks. Without a process group, it returns `profile`.
    """
    if not isinstance(profile, Profile):
        raise TypeError(f"gather() takes a Profile, not {type(profile).__name__}")
    if not dist.is_available() or not dist.is_initialized():
        return profile
    members = dist.get_process_group_ranks(group or dist.group.WORLD)
    if dst not in members:
        raise ValueError(f"dst must be a rank of the group, not {dst!r}")

    if IS_PURE:
        return profile if dist.get_rank() == dst else None
    barriers = [_timed_barrier(group) for _ in range(_ROUNDS)]
    received = [(profile, barriers)] * len(members) if dist.get_rank() == dst else None
    dist.gather_object((profile, barriers), received, dst=dst, group=group)
    if received is None:
        return None
    reader = Reader(True)
    for rank, (part, theirs) in zip(members, received, strict=True):
        offset, error = (0, 0) if rank == dst else clock_offset(barriers, theirs)
        reader.add(part._data.as_rank(rank, dist.get_world_size(), offset, error))
    return Profile(reader.merge())


def clock_offset(ours: list[tuple[int, int]], theirs: list[tuple[int, int]]) -> tuple[int, int]:
    """How far their clock is ahead, and within what.

    Nobody leaves a barrier before all have entered it, which bounds the offset on both sides.
    """
    pairs = list(zip(ours, theirs, strict=True))
    least = max(their[0] - our[1] for our, their in pairs)
    most = min(their[1] - our[0] for our, their in pairs)
    return (least + most) // 2, abs(most - least) // 2 + 1


def _timed_barrier(group: dist.ProcessGroup | None) -> tuple[int, int]:
    entered = time.time_ns()
    dist.barrier(group)
    return entered, time.time_ns()
