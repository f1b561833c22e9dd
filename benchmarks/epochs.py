"""What a folder holds after many epochs, each with new DataLoader workers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from torch.utils.data import DataLoader, Dataset

from harness import Result
from scopeline import Profiler, load, scope

SAMPLES, FEW, MANY = 60_000, 5, 500


class Numbers(Dataset[int]):
    def __len__(self) -> int:
        return SAMPLES

    def __getitem__(self, index: int) -> int:
        with scope("decode"):
            return index


def folder_after(epochs: int) -> tuple[int, float, int]:
    """Its files, their megabytes, and the calls that they or the profiler miscount."""
    loader = DataLoader(Numbers(), batch_size=2000, num_workers=2)
    with tempfile.TemporaryDirectory() as folder:
        with Profiler(output=folder) as profiler:
            for _ in range(epochs):
                for _ in loader:
                    pass
        sizes = [file.stat().st_size for file in Path(folder).iterdir()]
        profiles = profiler.profile, load(folder)
    miscounted = sum(abs(profile["decode"].calls - epochs * SAMPLES) for profile in profiles)
    return len(sizes), sum(sizes) / 1e6, miscounted


def run() -> Iterator[Result]:
    (few_files, few_size, _), (files, size, miscounted) = map(folder_after, (FEW, MANY))
    what = f"{MANY} epochs of two new DataLoader workers"
    against = f"{what}, against {FEW}"
    yield Result(f"{against}: files", files / few_files, "x", 1, detail=f"{files}, {few_files}")
    detail = f"{size:.1f} MB, {few_size:.1f} MB"
    yield Result(f"{against}: disk", size / few_size, "x", 1.1, detail=detail)
    yield Result(f"{what}: calls miscounted", miscounted, "", 0, detail=f"{MANY * SAMPLES:,} calls")
