"""scopeline run"""

import os
import sys
from argparse import REMAINDER, BooleanOptionalAction
from contextlib import ExitStack, suppress
from typing import Annotated, Literal

from scopeline._arguments import check_seconds
from scopeline._cli.messages import describe, tell
from scopeline._cli.options import UsageError, argument, flag, option
from scopeline._io.reading import files_of, read
from scopeline._native import ENABLED, Style
from scopeline._recording.profiler import INTERVALS
from scopeline._report.printing import print_report

_NOT_FOUND, _NOT_EXECUTABLE = 127, 126


def run(
    program: Annotated[list[str], argument("SCRIPT [ARGS...]", REMAINDER)],
    outputs: Annotated[
        list[str] | None,
        option("DIR", "Keep each process's file here.", names=("-o", "--output"), action="append"),
    ] = None,
    device: Annotated[
        Literal["cpu", "cuda"], option("cpu|cuda", "Where scopes are timed.")
    ] = "cpu",
    interval: Annotated[float, option("SECONDS", "Between checkpoints.", float)] = 5.0,
    auto: Annotated[
        bool,
        flag("--auto", "Find models, steps and phases, as by default.", BooleanOptionalAction),
    ] = True,
    modules: Annotated[
        bool, flag("--modules", "Observe every PyTorch model that it calls.")
    ] = False,
    shapes: Annotated[bool, flag("--shapes", "Note operators' inputs, for --view ops.")] = False,
    memory: Annotated[
        bool, flag("--memory", "Follow tensors and outputs' sizes, for --view tensors.")
    ] = False,
    flops: Annotated[bool, flag("--flops", "Count each layer's FLOPs, for --view layers.")] = False,
    kernels: Annotated[
        bool, flag("--kernels", "Time each GPU kernel with CUPTI, for --view gpu and kernels.")
    ] = False,
    is_module: Annotated[bool, flag("-m", "Run a module, as python -m does.")] = False,
) -> int:
    """Record a program, unedited, and say why it is slow when it ends.

    The program keeps its arguments, streams, signals and exit code. Its child processes are
    recorded too.

    Examples:
      scopeline run train.py --epochs 3
      scopeline run -o profiles -m package.train
      scopeline run -o profiles --shapes --memory train.py
      scopeline run -o profiles -- torchrun --nproc-per-node 4 train.py
    """
    import tempfile

    from scopeline._cli.launcher.hang_watch import HangWatch
    from scopeline._cli.launcher.program import end_as, run_program
    from scopeline._recording.output_folder import OutputFolder

    output = outputs[0] if outputs else None
    if outputs and outputs[1:]:
        raise UsageError("a run has one folder: give it once", "-o")
    program = program[program[:1] == ["--"] :]
    if not program:
        raise UsageError("name a script, a module after -m, or any command after --")
    if output == "":
        raise UsageError("'' names no folder", "-o")
    for name, is_given in ("--shapes", shapes), ("--memory", memory), ("--flops", flops):
        if is_given and output is None and (name == "--shapes" or not auto):
            raise UsageError(
                "it needs -o DIR, to keep the files for scopeline report DIR",
                f"{name}",
            )
    try:
        check_seconds("it", interval, *INTERVALS)
    except ValueError as error:
        raise UsageError(str(error), "--interval") from None
    command = _command(program, is_module)
    # By the pid, the program knows that its life began with ours.
    launch = f"{os.urandom(8).hex()}-{os.getpid()}"
    with ExitStack() as cleanup:
        scratch = tempfile.TemporaryDirectory(prefix="scopeline-", ignore_cleanup_errors=True)
        folder = OutputFolder(output or scratch.name).path
        cleanup.enter_context(scratch)
        environment = _environment(auto or modules) | {
            "SCOPELINE_AUTO": f"{auto:d}",
            "SCOPELINE_MODULES": f"{modules:d}",
            "SCOPELINE_OUTPUT": folder,
            "SCOPELINE_DEVICE": device,
            "SCOPELINE_SHAPES": f"{shapes:d}",
            "SCOPELINE_MEMORY": f"{memory:d}",
            "SCOPELINE_FLOPS": f"{flops:d}",
            "SCOPELINE_KERNELS": f"{kernels:d}",
            "SCOPELINE_INTERVAL": f"{interval:f}",
            "SCOPELINE_LAUNCH": launch,
        }
        try:
            status = run_program(command, environment, HangWatch(folder, launch))
        except OSError as error:
            tell("error", describe(error))
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
        _print_time_line(folder, launch, output, _why_empty(auto, modules, status))
    return end_as(status)


def _command(program: list[str], is_module: bool) -> list[str]:
    if is_module:
        return [sys.executable, "-m", *program]
    name = program[0]
    is_runnable = os.path.isfile(name) and os.access(name, os.X_OK)
    if sys.argv[-len(program) - 1] == "--":
        is_script = name.endswith(".py") and os.path.isfile(name) and not is_runnable
    else:
        # A folder such as python/ must not hide the command of that name.
        main = os.path.join(name, "__main__.py") if os.path.isdir(name) else name
        is_script = name.endswith(".py") or (os.path.exists(main) and not is_runnable)
    return [sys.executable, "--", *program] if is_script else program


def _environment(imports_scopeline: bool) -> dict[str, str]:
    from scopeline._recording.children import TICKETS

    environment = {name: value for name, value in os.environ.items() if name != TICKETS}
    if imports_scopeline:
        start_up = os.path.join(
            os.path.dirname(sys.modules["scopeline"].__file__ or ""), "_start_up"
        )
        entries = start_up, environment.get("PYTHONPATH")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, entries))
    return environment


def _why_empty(auto: bool, modules: bool, status: int) -> str:
    if not ENABLED:
        return "profiling is switched off"
    if status:
        return "the program failed, and had entered no scope"
    if auto and not modules:
        return (
            "the program entered no scope, and was too short to sample. Sampling needs a Python "
            "that has scopeline installed, and that is run without -I or -E"
        )
    if modules:
        return (
            "the program entered no scope and called no PyTorch module. --modules needs a Python "
            "that has scopeline installed, and that is run without -I or -E"
        )
    return (
        "the program entered no scope. For a PyTorch program that has none, add --modules before "
        "its name"
    )


def _print_time_line(folder: str, launch: str, output: str | None, why_empty: str) -> None:
    """Nothing here may change the exit code."""
    from scopeline._io.checkpoint import checkpoints_among
    from scopeline._io.runs import without_repeats
    from scopeline._report.first_screen import first_screen

    every = []
    with suppress(ValueError):  # an empty folder
        every = checkpoints_among(files_of(folder))
    families = {one.family for one in every if one.launch == launch}
    if not (own := [one for one in every if one.family in families]):
        return tell("warning", f"nothing was recorded: {why_empty}")
    try:
        data = read([one.path for one in without_repeats(own)], events=False)
    except (ValueError, MemoryError) as error:
        return tell("warning", describe(error))

    def render(style: Style) -> str:
        style.unfold = "scopeline report --top 0" + ("" if output else ", after a run with -o,")
        return first_screen(data, style)

    return print_report(render, sys.stderr)
