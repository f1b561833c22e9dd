"""load(): files and folders as a Profile."""

from __future__ import annotations

import os

from scopeline._build import IS_PURE
from scopeline._native import flush_folder
from scopeline._profile import Profile
from scopeline._pure import WHY_NOTHING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from concurrent.futures import Executor

    from scopeline._io.reading import Path


def load(path_or_paths: Path | Iterable[Path], *, executor: Executor | None = None) -> Profile:
    """Reads a saved profile or any tool's Chrome trace, gzipped or not.

    The files of a list or a folder are merged; of a folder of checkpoints, those of the latest run.
    A damaged file gives its whole events and a warning. If no file gives anything, ValueError is
    raised. An `executor`, such as Dask's or a ProcessPoolExecutor, spreads the reading.
    """
    if IS_PURE:
        raise NotImplementedError(f"no file can be read, because {WHY_NOTHING}")
    from scopeline._io.reading import read

    if executor is not None and not hasattr(executor, "submit"):
        kind = type(executor).__name__
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {kind}")
    if isinstance(path_or_paths, str | bytes | os.PathLike):
        path_or_paths = [path_or_paths]
    paths = [os.fsdecode(path) for path in path_or_paths]
    for folder in filter(os.path.isdir, paths):
        flush_folder(os.fsencode(folder))  # in case this process records into it
    return Profile(read(paths, executor=executor))


load.__module__ = "scopeline"
