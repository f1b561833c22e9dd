"""How much a page holds. Past these it thins what it shows, and says so."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    rows: int  # in each tree
    slices: int  # in the timeline
    samples: int  # of each counter
    table_rows: int  # in each table below the timeline
    launches: int = 100_000  # pairs of a kernel and a path that launched it
    lanes: int = 100
    depth: int = 200  # a taller lane could not be taken in
    counters: int = 40
    name_length: int = 10_000


FILE = Budget(rows=20_000, slices=250_000, samples=4000, table_rows=500)
# A notebook stores every output in its own file.
NOTEBOOK = Budget(rows=2000, slices=20_000, samples=500, table_rows=100, launches=10_000)
