"""Ten minutes at full rate, with checkpoints. SOAK_SECONDS shortens them."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import scopeline
from harness import Result, resident_megabytes
from native_scopes import compile_program


def soak(seconds: float) -> Iterator[Result]:
    interval = min(5, seconds / 40)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        command = [compile_program("soak.cpp", folder), str(output), str(interval)]
        memory, disk = [], []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            for _ in range(10):
                time.sleep(seconds / 10)
                memory.append(resident_megabytes(job.pid))
                disk.append(sum(file.stat().st_size for file in output.glob("*.json")) / 1e6)
            made = int(job.communicate()[0])
        counted = sum(row.calls for row in scopeline.load(output).rows())
    what = f"{seconds:g} s at full rate on 2 threads"
    for name, sizes, limit in ("memory", memory, 4), ("disk", disk, 0.5):
        growth = max(max(sizes[2:]) - sizes[1], 0)
        yield Result(f"{what}: growth of {name}", growth, " MB", limit, detail=f"{sizes[1]:.1f} MB")
    yield Result(f"{what}: calls miscounted", abs(made - counted), "", 0, detail=f"{made:,} calls")


def run() -> Iterator[Result]:
    yield from soak(float(os.environ.get("SOAK_SECONDS", 600)))
