"""Copies a file or a folder with its Python stripped. All is read before any is written."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scopeline._strip.stripping import Leftover, strip_all

_SKIPPED = {"__pycache__", ".git"}  # cached bytecode would bring the guards back


class Outcome(NamedTuple):
    files: int
    changed: int
    left: list[Leftover]


def strip(source: Path, target: Path | None) -> Outcome:
    """With no target it only looks."""
    is_folder = source.is_dir()
    source = Path(os.path.abspath(source))
    entries = list(_entries(source, ())) if is_folder else [source]
    if target and not is_folder and target.is_dir():
        target /= source.name
    copies = {entry: target / entry.relative_to(source) for entry in entries} if target else {}
    _check_apart(entries, list(copies.values()))
    python = [one for one in entries if not is_folder or (one.suffix == ".py" and one.is_file())]
    changed, left = strip_all({file: file.read_bytes() for file in python})
    for entry, copy in copies.items():
        _copy(entry, copy, changed.get(entry))
    return Outcome(len(python), len(changed), left)


def _entries(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, since what they lead to has to be stripped too."""
    if (real := folder.resolve()) in above:
        raise ValueError(f"{folder} is a link to a folder that holds it")
    yield folder
    for entry in sorted(folder.iterdir()):
        if entry.name in _SKIPPED or (entry.is_dir() and (entry / "pyvenv.cfg").exists()):
            continue
        if entry.is_dir():
            yield from _entries(entry, (*above, real))
        elif entry.is_file():
            yield entry


def _check_apart(entries: list[Path], copies: list[Path]) -> None:
    """By real paths, so that no link leads a write back into the source."""
    originals = {entry.resolve() for entry in entries}
    for copy in copies:
        real = copy.resolve()
        if not originals.isdisjoint([real, *real.parents]):
            raise ValueError(f"writing {copy} would change the source: give -o a place outside it")


def _copy(entry: Path, copy: Path, data: bytes | None) -> None:
    if entry.is_dir():
        copy.mkdir(parents=True, exist_ok=True)
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if copy.is_file():
        copy.unlink()  # it may be a hard link to the source
    if data is None:
        shutil.copyfile(entry, copy)
    else:
        copy.write_bytes(data)
    if copy.is_file():
        shutil.copymode(entry, copy)
