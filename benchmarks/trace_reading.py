"""Reading a large torch.profiler trace, and saving a large profile."""

import gzip
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import scopeline
from harness import Result, Sampler, medians, skipped
from trace_peers import installed_peers

SMALLEST_TRACE = 100_000_000

RECORD = """
import sys
import torch

torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 4)
optimizer = torch.optim.Adam(model.parameters())
batch = torch.randn(2, 8, 16)
with torch.profiler.profile(record_shapes=True) as profiler:
    for _ in range(64):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
profiler.export_chrome_trace(sys.argv[1])
"""

# A child's ru_maxrss starts at its parent's, so the child reads its own peak.
PEAK = """
import atexit, runpy, sys

@atexit.register
def print_peak():
    with open("/proc/self/status") as status:
        print(next(line.split()[1] for line in status if line.startswith("VmHWM")))
"""
REPORT = "runpy.run_module('scopeline', run_name='__main__')"
LOAD = "import scopeline; scopeline.load(sys.argv[1]).rows('name')"


def peak_bytes(program: str, *arguments: str | Path) -> int:
    output = subprocess.check_output([sys.executable, "-c", PEAK + program, *arguments])
    return int(output.split()[-1]) * 1024


def timer(action: Callable[[], object]) -> Sampler:
    def sample() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return sample


def rows_by_name(path: Path) -> list[scopeline.Row]:
    return scopeline.load(path).rows("name")


def write_ten_times(source: Path, target: Path) -> None:
    """The same run ten times over, one after another."""
    head, opening, rest = source.read_bytes().partition(b'"traceEvents": [')
    events, closing, tail = rest.rpartition(b"]")
    pieces = re.split(rb'(?<="ts": )(\d+)', events)
    times = list(map(int, pieces[1::2]))
    length = max(times) - min(times) + 1
    with target.open("wb") as file:
        file.write(head + opening)
        for copy in range(10):
            pieces[1::2] = [b"%d" % (start + copy * length) for start in times]
            file.write(b"," * (copy > 0) + b"".join(pieces))
        file.write(closing + tail)


def against_peers(trace: Path) -> Iterator[Result]:
    peers = installed_peers()
    ours = {row.name: row.total_ns for row in rows_by_name(trace)}
    for read in peers.values():
        assert math.isclose(read(trace)["aten::addmm"] * 1000, ours["aten::addmm"], rel_tol=1e-6)
    readers: dict[str, Callable[[Path], object]] = {"scopeline": rows_by_name, **peers}
    seconds = medians({name: timer(partial(read, trace)) for name, read in readers.items()}, 5)
    yield Result(
        f"`load` and rows by name of {trace.stat().st_size / 1e6:.0f} MB, "
        "against the fastest parser's sums by name",
        min(seconds[name] for name in peers) / seconds["scopeline"],
        "x faster",
        3.5,
        5,
        ", ".join(f"{name} {value:.3g} s" for name, value in seconds.items()),
        higher_is_better=True,
    )


def gzipped(trace: Path) -> Result:
    subprocess.run(["gzip", "--keep", trace], check=True)
    packed = trace.with_suffix(".json.gz")
    unpack = partial(subprocess.run, ["gzip", "-dc", packed], stdout=subprocess.DEVNULL, check=True)
    seconds = medians({"ours": timer(partial(rows_by_name, packed)), "gzip": timer(unpack)}, 9)
    return Result(
        "The same, gzipped, against `gzip -dc` alone",
        *(seconds["gzip"] / seconds["ours"], "x faster", 1.5, 2.5),
        f"{seconds['ours']:.3g} s, {seconds['gzip']:.3g} s",
        higher_is_better=True,
    )


def many_ranks(trace: Path, folder: Path) -> Iterator[Result]:
    """Each rank has the first tenth of the trace."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        return skipped("a folder on two cores", "there is only one")
    text = trace.read_bytes()
    events = text[text.index(b'"traceEvents"') : text.index(b",\n  {", len(text) // 10)]
    packed = gzip.compress(events + b"]}", 6)
    folder.mkdir()
    for rank in range(64):
        head = b'{"distributedInfo": {"rank": %d, "world_size": 64},' % rank
        (folder / f"{rank}.json.gz").write_bytes(gzip.compress(head) + packed)
    assert not scopeline.load(folder).dropped

    def on(count: int) -> None:
        os.sched_setaffinity(0, cores[:count])
        rows_by_name(folder)
        os.sched_setaffinity(0, cores)

    seconds = medians({"one": timer(partial(on, 1)), "two": timer(partial(on, 2))}, 9)
    yield Result(
        "A folder of 64 gzipped ranks of 10 MB each, on 2 cores against 1",
        *(seconds["one"] / seconds["two"], "x faster", 1.7, 1.9),
        f"{seconds['two']:.3g} s, {seconds['one']:.3g} s",
        higher_is_better=True,
    )


def scaling(small: Path, large: Path) -> Iterator[Result]:
    write_ten_times(small, large)
    slices, more = (sum(row.calls for row in rows_by_name(path)) for path in (small, large))
    assert more == 10 * slices
    # Samples of one length meet the machine's slow spells alike.
    seconds = medians(
        {
            "small": timer(lambda: [rows_by_name(small) for _ in range(10)]),
            "large": timer(partial(rows_by_name, large)),
        },
        5,
    )
    one, ten = seconds["small"] / 10, seconds["large"]
    yield Result("Ten times the file: time", ten / one, "x", 11, None, f"{one:.3g} s, {ten:.3g} s")
    for what, program, *command in ("`load`", LOAD), ("`scopeline report`", REPORT, "report"):
        before, after = (peak_bytes(program, *command, path) for path in (small, large))
        growth = (after - before) / (more - slices)
        detail = f"{before / 1e6:.0f} MB, {after / 1e6:.0f} MB"
        yield Result(f"Ten times the file: {what}, per slice", growth, " bytes", 64, None, detail)
    yield Result("Peak memory of `scopeline report`", before / 1e6, " MB", 100)


def saving(path: Path) -> Result:
    with scopeline.Profiler(events=1_000_000) as profiler:
        for _ in range(250_000):
            with scopeline.scope("step"):
                for name in "attention", "feed_forward", "layer_norm":
                    with scopeline.scope(name):
                        pass
    seconds = medians({"save": timer(partial(profiler.profile.save, path))}, 7)["save"]
    assert len(scopeline.load(path).events()) == 1_000_000
    size = f"{path.stat().st_size / 1e6:.0f} MB"
    return Result("Saving 1 million events", seconds, " s", 0.5, None, size)


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace = folder / "trace.json"
        subprocess.run([sys.executable, "-c", RECORD, trace], check=True)
        assert trace.stat().st_size >= SMALLEST_TRACE
        yield from against_peers(trace)
        yield gzipped(trace)
        yield from many_ranks(trace, folder / "ranks")
        yield saving(folder / "saved.json")
        yield from scaling(trace, folder / "ten.json")
