"""Sorts the checkpoints in a folder into runs, by the first few bytes of each."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from scopeline._decoding import DamagedGzip, utf8_chunks

_NAME = re.compile(r"\d{8}T\d{6}Z-.*-pid\d+-[0-9a-f]{16}(-child)?\.json(\.gz)?")
_OPENING = re.compile(r'\{"scopeline":\{"version":\d+,"written_by":"[^"]*","processes":\[\s*')
_HEAD_BYTES = 4096
_RANKS_NAMED = 8


@dataclass(frozen=True)
class Checkpoint:
    path: str
    process: tuple[str, int, str]  # host, pid, rank: containers can share the first two
    rank: int | None
    job: str
    world_size: int
    launch: str
    family: str
    start: int
    end: int


def children_in(folder: str, family: str) -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:  # its writers have said so
        return []
    suffix = f"-{family}-child.json"
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix)]


def checkpoints_among(paths: Iterable[str]) -> list[Checkpoint]:
    """In order of start. A damaged one is left for the reader to name."""
    found = (_peek(path) for path in paths if _NAME.fullmatch(os.path.basename(path)))
    return sorted(filter(None, found), key=lambda checkpoint: checkpoint.start)


def latest_run(folder: str, paths: list[str]) -> tuple[list[str], list[str]]:
    """The files to read, and what to tell the reader. Other kinds of file are all kept."""
    every = checkpoints_among(paths)
    if not every:
        return paths, []
    run = _with_relatives(_clusters(every)[-1], every)
    in_run, known = {one.path for one in run}, {one.path for one in every}
    families = {one.family for one in every}
    others = [path for path in paths if path not in known]
    copies = [path for path in others if (saved := _peek(path)) and saved.family in families]

    chosen = [one.path for one in sorted(without_repeats(run), key=_by_rank)]
    copies += sorted(in_run.difference(chosen))

    notes = [f"Skipped {path}: it repeats the checkpoints beside it." for path in copies]
    if earlier := [one for one in every if one.path not in in_run]:
        notes.append(
            f"{folder} holds more than one run, and only the latest was read. Left out "
            f"{len(earlier):,} of its files, the newest being {os.path.basename(earlier[-1].path)}."
            f" Name files to read those{_pattern_of_latest(folder, earlier)}."
        )
    notes += _missing_ranks(folder, run)
    return chosen + [path for path in others if path not in copies], notes


def without_repeats(run: list[Checkpoint]) -> list[Checkpoint]:
    """Two recordings of one process at one time hold the same calls. The earlier has them all."""
    kept: list[Checkpoint] = []
    until: dict[tuple[str, int, str], int] = {}
    for one in run:
        if one.start >= until.get(one.process, 0):
            kept.append(one)
            until[one.process] = one.end
    return kept


def _pattern_of_latest(folder: str, every: list[Checkpoint]) -> str:
    family, *more = {one.family for one in _with_relatives(_clusters(every)[-1], every)}
    return "" if more else f", such as {os.path.join(folder, f'*{family}*')} for the run before"


def _by_rank(checkpoint: Checkpoint) -> int:
    return -1 if checkpoint.rank is None else checkpoint.rank


def _peek(path: str) -> Checkpoint | None:
    try:
        fields = _first_process(path)
        start = int(fields["unix_start_ns"])
        return Checkpoint(
            path,
            (str(fields.get("host")), int(fields["pid"]), str(fields.get("rank"))),
            int(fields["rank"]) if "rank" in fields else None,
            str(fields.get("job", "")),
            int(fields.get("world_size", 0)),
            str(fields.get("launch", "")),
            str(fields["family"]),
            start,
            start + int(fields.get("length_ns", 0)),
        )
    except (
        OSError,
        DamagedGzip,
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
        RecursionError,
    ):
        return None


def _first_process(path: str) -> Any:
    with open(path, "rb") as file:
        start = utf8_chunks(io.BytesIO(file.read(_HEAD_BYTES)), lambda size: None)
        head = next(start, b"").decode(errors="replace")
        if opening := _OPENING.match(head):
            return json.JSONDecoder().raw_decode(head, opening.end())[0]
        if not _NAME.fullmatch(os.path.basename(path)):
            return None
        # An editor or jq has laid it out anew. It still belongs to one run only.
        file.seek(0)
        whole = json.loads(b"".join(utf8_chunks(file, lambda size: None)))
        return whole["scopeline"]["processes"][0]


class _Cluster:
    """Checkpoints of one job, with one recording for each rank."""

    def __init__(self) -> None:
        self.members: list[Checkpoint] = []
        self.families: dict[int, str] = {}  # by rank
        self.end = 0

    def admits(self, one: Checkpoint) -> bool:
        return one.rank is None or self.families.get(one.rank, one.family) == one.family

    def add(self, one: Checkpoint) -> None:
        self.members.append(one)
        self.end = max(self.end, one.end)
        if one.rank is not None:
            self.families[one.rank] = one.family


def _clusters(every: list[Checkpoint]) -> list[list[Checkpoint]]:
    """The last has the latest start. Ranks share no name for their run, so it goes by time."""
    jobs: dict[tuple[str, int, bool], list[_Cluster]] = {}
    for one in every:
        clusters = jobs.setdefault((one.job, one.world_size, one.rank is None), [])
        if not clusters or one.start > clusters[-1].end or not clusters[-1].admits(one):
            clusters.append(_Cluster())
        clusters[-1].add(one)

    runs: list[_Cluster] = []
    for first, *later in jobs.values():
        runs.append(first)
        for cluster in later:
            # Ranks need not record at the same time.
            if cluster.families and all(map(runs[-1].admits, cluster.members)):
                for one in cluster.members:
                    runs[-1].add(one)
            else:
                runs.append(cluster)
    return sorted((run.members for run in runs), key=lambda members: members[-1].start)


def _with_relatives(cluster: list[Checkpoint], every: list[Checkpoint]) -> list[Checkpoint]:
    families = {one.family for one in cluster}
    launches = {one.launch for one in cluster} - {""}
    return [one for one in every if one.family in families or one.launch in launches]


def _missing_ranks(folder: str, run: list[Checkpoint]) -> list[str]:
    size = max(one.world_size for one in run)
    present = {one.rank for one in run if one.rank is not None and one.rank < size}
    if len(present) == size:
        return []
    candidates = range(min(size, len(present) + _RANKS_NAMED))
    missing = [str(rank) for rank in candidates if rank not in present][:_RANKS_NAMED]
    more = ", ..." if size - len(present) > len(missing) else ""
    return [
        f"{folder} has {len(present):,} of the job's {size:,} ranks. "
        f"Missing: {', '.join(missing)}{more}."
    ]
