"""Jobs whose ranks wait for each other, recorded one after another under the manual clock."""

import os
from unittest import mock

import scopeline
from scopeline import Profiler, scope

MS = 1_000_000


def record_ranks(clock, folder, ranks, steps, work, *, transfer=1, last_steps=None, size=None):
    """`work(rank, step)` gives a {scope: milliseconds} before each all_reduce of that step.

    The name None is for time outside scopes. `last_steps` says where some ranks stop recording.
    """
    plan = [[work(rank, step) for rank in range(ranks)] for step in range(steps)]
    for rank in range(ranks):
        variables = {"RANK": str(rank), "WORLD_SIZE": str(size or ranks)}
        with mock.patch.dict(os.environ, variables), Profiler(output=folder) as profiler:
            for step in plan[: (last_steps or {}).get(rank)]:
                for stretch, own in enumerate(step[rank]):
                    for name, time in own.items():
                        spend(clock, name, time)
                    longest = max(sum(other[stretch].values()) for other in step)
                    spend(clock, "all_reduce", longest - sum(own.values()) + transfer)
                profiler.step()
    return scopeline.load(list(folder.iterdir()))


def spend(clock, name, milliseconds):
    if name is None:
        clock.advance(round(milliseconds * MS))
    else:
        with scope(name):
            clock.advance(round(milliseconds * MS))


def verdicts(profile):
    """Kind, rank, place and percent, of what was found of the ranks together."""
    kinds = "straggler", "communication", "hang"
    found = (one for one in profile.findings() if one.kind in kinds)
    return [(one.kind, one.rank, one.where, one.percent and round(one.percent)) for one in found]
