"""Reads one side of a diff as separate runs."""

import glob
import os
from collections.abc import Callable, Sequence

from scopeline import Profile
from scopeline._loading import UnreadableFile, read
from scopeline.bench._results import Sweep
from scopeline.bench._results_file import holds_sweeps, read_sweeps

Run = Profile | Sweep

_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")


def members_of(name: str) -> list[str]:
    """What a file, folder or pattern stands for. A folder among them is one run."""
    if os.path.isdir(name):
        paths = (os.path.join(name, entry) for entry in sorted(os.listdir(name)) if entry[0] != ".")
        found = [path for path in paths if path.lower().endswith(_SUFFIXES) or os.path.isdir(path)]
        if not found:
            raise ValueError(f"{name}: the folder holds no .json or .jsonl file")
        return found
    return [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]


def read_runs(members: Sequence[str], warn: Callable[[str], None]) -> list[Run]:
    runs: list[Run] = []
    readable, failures = [], []
    for member in members:
        try:
            # A pipe cannot be read twice, so it has to be a trace.
            is_sweep = os.path.isfile(member) and holds_sweeps(member)
            runs += read_sweeps(member) if is_sweep else [read([member], events=False)]
            readable.append(member)
        except UnreadableFile as error:
            failures.append(error)
    if not runs:
        raise failures[0]
    for failure in failures:
        warn(f"Skipped {failure}")
    return [read(readable, events=False)] if _are_ranks(runs) else runs


def _are_ranks(runs: Sequence[Run]) -> bool:
    """The ranks of one job are not independent runs."""
    ranks = [
        {rank for _, rank, _ in run._data.threads if rank is not None}
        for run in runs
        if isinstance(run, Profile)
    ]
    return len(ranks) > 1 and all(ranks) and len(set().union(*ranks)) == sum(map(len, ranks))
