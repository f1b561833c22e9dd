"""scopeline export"""

from collections.abc import Callable
from typing import Annotated, Literal

from scopeline._cli.inputs import read_inputs
from scopeline._cli.messages import tell_warnings
from scopeline._cli.options import UsageError, argument, format_option, nanoseconds, option
from scopeline._cli.output import Output, OutputOption, outputs_of
from scopeline._io.export.folded import folded_stacks
from scopeline._io.saving import write
from scopeline._model.selection import gpu_rows
from scopeline._native import ProfileData, format_duration

_BY_SUFFIX = {"json": "chrome", "folded": "folded", "parquet": "parquet", "html": "html"}


def export(
    files: Annotated[list[str], argument("FILE", "+")],
    format: Annotated[
        Literal["chrome", "folded", "parquet", "html"] | None,
        format_option("chrome, folded, parquet or html", "chrome"),
    ] = None,
    start: Annotated[
        int | None,
        option(
            "TIME",
            "Leave out what came earlier, counted from the recording's start: 250ms, 1.5s.",
            nanoseconds,
        ),
    ] = None,
    end: Annotated[int | None, option("TIME", "Leave out what came later.", nanoseconds)] = None,
    device: Annotated[
        Literal["cpu", "gpu"] | None,
        option("cpu|gpu", "Whose time folded stacks hold. By default cpu."),
    ] = None,
    output_names: OutputOption = None,
) -> None:
    """Write a Chrome trace, folded stacks or Parquet for other tools.

    A FILE is a profile, a Chrome trace, a folder of them, or - for standard input. Several are
    merged.

    Examples:
      scopeline export ranks/ -o merged.json.gz
      scopeline export huge.json.gz --start 1.5s --end 1.7s -o slow_step.json
      scopeline export huge.json.gz --start 1.5s --end 1.7s -o slow_step.html
      scopeline export trace.json --format folded | flamegraph.pl > flame.svg
      scopeline export trace.json -o events.parquet
    """
    outputs = outputs_of(output_names)
    kinds = [format or _format_of(output) for output in outputs]
    if device and "folded" not in kinds:
        raise UsageError("only folded stacks take it", "--device")
    if end is not None and end <= (start or 0):
        raise UsageError("it must be later than the start", "--end")
    is_cut = start is not None or end is not None
    writers = [_writer(*pair, device or "cpu", files) for pair in zip(kinds, outputs, strict=True)]

    data = read_inputs(files, outputs, events=is_cut or set(kinds) != {"folded"})
    if (is_cut or "parquet" in kinds) and not data.events():
        raise ValueError("this profile holds no events: no scope ran, or it had events=0")
    if is_cut:
        data = _cut(data, start or 0, end)
    for write_data in writers:
        write_data(data)
    left_out = (warning for kind in kinds for warning in _left_out(data, kind, device))
    tell_warnings([*data.warnings, *dict.fromkeys(left_out)])


def _format_of(output: Output) -> str:
    suffix = output.format or "json"
    if suffix not in _BY_SUFFIX:
        suffixes = ", ".join(f".{known}" for known in _BY_SUFFIX)
        raise UsageError(f"end it in {suffixes}, or give --format", "-o")
    return _BY_SUFFIX[suffix]


def _writer(
    kind: str, output: Output, device: str, files: list[str]
) -> Callable[[ProfileData], None]:
    """Fails now if it must, not after a long read."""
    if kind == "folded":
        return lambda data: output.write(folded_stacks(data, device))
    output.check_not_terminal(kind)
    if kind == "html":
        from scopeline._report.html.profile_page import profile_page

        return lambda data: output.write([profile_page(data, sources=files)])
    if kind == "parquet":
        from scopeline._io.export.parquet import write_parquet

    def write_binary(data: ProfileData) -> None:
        with output.opened() as file:
            (write_parquet if kind == "parquet" else write)(data, file)

    return write_binary


def _cut(data: ProfileData, start: int, end: int | None) -> ProfileData:
    cut = data.between(start, end)
    if cut.wall_ns == 0:
        length = format_duration(data.wall_ns)
        raise ValueError(f"nothing is in that time range: the recording lasts {length}")
    return cut


def _left_out(data: ProfileData, kind: str, device: str | None) -> list[str]:
    if kind == "folded":
        has_gpu_time = bool(gpu_rows(data, "name"))
        if device == "gpu" and not has_gpu_time:
            return ["No GPU time was measured, so there are no stacks."]
        return ["GPU time is left out: --device gpu writes it."] * (has_gpu_time and not device)
    lost = data.dropped.get("events", 0)
    return [f"{lost:,} older events had left the buffer, and are not in the file."] * (lost > 0)
