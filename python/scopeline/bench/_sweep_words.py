"""What is said around a sweep's figures, alike in text, in Markdown and on a page."""

from collections.abc import Iterator, Mapping, Sequence

from scopeline._report.formatting import duration
from scopeline.bench._results import Measurement, Sweep, Value, coordinates, spelled

# Each flag's mark and meaning.
FLAGS = {
    "noisy": ("~", "the middle half of the samples spans over 10% of the median"),
    "drift": ("/", "the first and last thirds of the samples are over 5% apart"),
    "unsteady": ("!", "it was still getting faster when the warm-up ended"),
    "launch-bound": ("<", "the host takes about as long to queue a call as the GPU to run it"),
}
_SAMPLES_FOR_P99 = 100


def conditions_of(sweep: Sweep) -> list[str]:
    """The coordinates and the settings that all cells share, and the machine."""
    machine = sweep.machine
    hardware = [machine.get("gpu"), f"{machine.get('cores')} cores of {machine.get('cpu')}"]
    return [
        spelled(_shared([coordinates(cell) for cell in sweep])),
        spelled(_shared([cell.settings for cell in sweep])),
        f"On {', '.join(map(str, filter(None, hardware)))}.",
    ]


def axes_of(cells: Sequence[Measurement]) -> list[str]:
    """The coordinates in which cells differ."""
    return _varying([coordinates(cell) for cell in cells])


def cell_name(cell: Measurement, axes: Sequence[str]) -> str:
    return spelled({key: coordinates(cell).get(key) for key in axes})


def _varying(mappings: Sequence[Mapping[str, Value]]) -> list[str]:
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if len({mapping.get(key) for mapping in mappings}) > 1]


def _shared(mappings: Sequence[Mapping[str, Value]]) -> dict[str, Value]:
    varying = _varying(mappings)
    return {
        key: value for each in mappings[:1] for key, value in each.items() if key not in varying
    }


def legend_of(cells: Sequence[Measurement], *, marks: bool = True) -> Iterator[str]:
    """`marks` is for a table that has the column +-, where the flags are marks."""
    if not cells:
        return
    if marks:
        yield "+-: how far a 95% interval for the median reaches."
    for flag, (mark, meaning) in FLAGS.items():
        if any(flag in cell.flags for cell in cells):
            yield f"{mark} " * marks + f"{flag}: {meaning}."
    if (fewest := min(cell.samples for cell in cells)) < _SAMPLES_FOR_P99:
        yield f"With as few as {fewest} samples, p99 is little more than the slowest of them."
    if (most := max(cell.calls_per_sample for cell in cells)) > 1:
        yield f"p99 is of samples that are each the mean of up to {most:,} calls."
    peaks = {
        (cell.peak_gflops, cell.parameters.get("backend"), cell.threads): None
        for cell in cells
        if cell.peak_gflops
    }
    if peaks:
        listed = (
            f"{peak:,.1f} ({spelled({'backend': backend, 'threads': threads})})"
            for peak, backend, threads in peaks
        )
        yield f"Matrix-product peak in GFLOP/s: {', '.join(listed)}."
    if any((cell.percent_of_peak or 0) > 100 for cell in cells):
        yield "Over 100% of peak: the machine was busy, or the call does fewer FLOPs than stated."
    if floors := [cell.floor_ns for cell in cells if cell.floor_ns is not None]:
        yield f"An empty pair of events takes {duration(min(floors))}, which is left in."
