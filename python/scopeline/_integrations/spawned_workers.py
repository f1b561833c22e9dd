"""Counts the workers that multiprocessing spawns, for a recording that does not follow them."""

from scopeline._recording.children import count_spawned_workers

attach = count_spawned_workers
