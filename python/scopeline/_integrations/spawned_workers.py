"""Counts the workers that multiprocessing spawns, for a recording that does not follow them."""

import sys

from scopeline._native import note_spawned_child


def attach() -> None:
    spawn = sys.modules["multiprocessing.spawn"]
    prepare = spawn.get_preparation_data

    def get_preparation_data(name: str) -> object:
        note_spawned_child()
        return prepare(name)

    spawn.get_preparation_data = get_preparation_data  # type: ignore[attr-defined]
